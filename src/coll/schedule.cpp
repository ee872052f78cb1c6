#include "coll/schedule.hpp"

namespace copse::coll {
namespace {

// For regions with one stride: whether `region` holds the block where `other` starts.
bool holds_start(const Call& call, const Region& region, const Region& other) {
  const std::size_t distance = (other.first + call.ranks - region.first) % call.ranks;
  return distance % region.stride == 0 && distance / region.stride < region.count;
}

// The region with its gaps filled in, which has at most two runs.
Region hull(const Call& call, Region region) {
  region.count = (region.count - 1) * std::exchange(region.stride, 1) + 1;
  if (region.in_blocks) region.count = std::min<std::size_t>(region.count, call.ranks);
  return region;
}

bool overlap(const Call& call, const Region& a, const Region& b) {
  if (a.buffer != b.buffer || a.count == 0 || b.count == 0) return false;
  if (a.in_blocks && b.in_blocks && a.stride == b.stride) {
    return holds_start(call, a, b) || holds_start(call, b, a);
  }
  bool found = false;
  call.for_each_run(hull(call, a), [&](std::size_t a_offset, std::size_t a_bytes) {
    call.for_each_run(hull(call, b), [&](std::size_t b_offset, std::size_t b_bytes) {
      found |= std::max(a_offset, b_offset) < std::min(a_offset + a_bytes, b_offset + b_bytes);
    });
  });
  return found;
}

// A message without data is a signal, and says that all earlier ones have arrived.
bool relays_signal(const Step& later, const Step& earlier) {
  return later.kind == Step::Kind::send && later.from.count == 0 &&
         earlier.kind == Step::Kind::receive && earlier.into.count == 0;
}

}  // namespace

bool must_follow(const Call& call, const Step& later, const Step& earlier) {
  return overlap(call, later.from, earlier.into) || overlap(call, later.into, earlier.into) ||
         overlap(call, later.into, earlier.from) || relays_signal(later, earlier);
}

}  // namespace copse::coll
