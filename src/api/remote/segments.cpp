#include "api/remote/segments.hpp"

#include <utility>

#include "base/error.hpp"

namespace copse::api {

void require_inside(const SegmentKey& segment, const Layout& place) {
  const auto [offset_bytes, bytes] = place.hull();
  if (offset_bytes < 0 || std::cmp_greater(offset_bytes, segment.bytes) ||
      bytes > segment.bytes - offset_bytes) {
    fail(Fault::address, "{} bytes at offset {} are outside a segment of rank {}, which has {}",
         bytes, offset_bytes, segment.rank, segment.bytes);
  }
}

SegmentKey Segments::attach(std::span<std::byte> memory) {
  attached_.emplace(next_serial_, std::make_shared<std::span<std::byte>>(memory));
  return {rank_, next_serial_++, memory.size()};
}

Segments::Lease Segments::detach(std::uint64_t serial) {
  auto entry = attached_.extract(serial);
  return entry ? std::move(entry.mapped()) : nullptr;
}

Segments::Lease Segments::lease(std::uint64_t serial, const Layout& place) const {
  const auto found = attached_.find(serial);
  if (found == attached_.end())
    fail(Fault::address, "rank {} has detached the segment, or has never had it", rank_);
  require_inside({rank_, serial, found->second->size()}, place);
  return found->second;
}

}  // namespace copse::api
