#include "coll/hazards.hpp"

namespace copse::coll {
namespace {

bool overlap(Run a, Run b) {
  return std::max(a.offset_bytes, b.offset_bytes) <
         std::min(a.offset_bytes + a.bytes, b.offset_bytes + b.bytes);
}

// From the start of a region's run to the end of its last repeat.
Run extent(const Region& region) {
  const auto [count, stride_bytes] = region.repeats;
  return {region.run.offset_bytes, count * stride_bytes + region.run.bytes};
}

// The number of blocks from a pattern's first to its last.
std::int64_t reach(const BlockPattern& pattern) {
  const std::int64_t last = pattern.count - 1;
  return last / pattern.width * pattern.stride + last % pattern.width + 1;
}

// Two patterns that do not lap the ring can meet only if one starts within the other's reach, and
// with equal strides only if it also starts in step.
bool overlap(int ranks, const BlockPattern& a, const BlockPattern& b) {
  const auto holds_start = [&](const BlockPattern& pattern, const BlockPattern& other) {
    const int distance = Ring{ranks, pattern.first}.position(other.first);
    const int phase = distance % pattern.stride;
    return distance < reach(pattern) && (pattern.stride != other.stride || phase < pattern.width ||
                                         phase + other.width > pattern.stride);
  };
  return a.by_node != b.by_node || reach(a) > ranks || reach(b) > ranks || holds_start(a, b) ||
         holds_start(b, a);
}

// The runs that cover a region, with any gaps filled in.
Region hull(const Call& call, const Region& region) {
  if (region.pattern.count == 0) return region;
  const bool is_everywhere = region.pattern.by_node || reach(region.pattern) > call.ranks;
  return call.blocks_in(region.buffer, region.pattern.first,
                        is_everywhere ? call.ranks : static_cast<int>(reach(region.pattern)));
}

bool relays_signal(const Call& call, const Step& later, const Step& earlier) {
  return call.op == Op::barrier &&
         (later.kind == Step::Kind::send || later.kind == Step::Kind::publish) &&
         earlier.kind == Step::Kind::receive;
}

}  // namespace

bool overlap(const Call& call, const Region& a, const Region& b) {
  if (a.buffer != b.buffer) return false;
  if (a.pattern.count > 0 && b.pattern.count > 0) return overlap(call.ranks, a.pattern, b.pattern);
  if (a.pattern.count > 0 || b.pattern.count > 0)
    return overlap(call, hull(call, a), hull(call, b));
  return overlap(extent(a), extent(b)) || overlap(extent(a), b.wrapped) ||
         overlap(a.wrapped, extent(b)) || overlap(a.wrapped, b.wrapped);
}

bool must_follow(const Call& call, const Step& later, const Step& earlier) {
  return overlap(call, later.from, earlier.into) || overlap(call, later.into, earlier.into) ||
         overlap(call, later.into, earlier.from) || relays_signal(call, later, earlier);
}

}  // namespace copse::coll
