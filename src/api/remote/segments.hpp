#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <unordered_map>

#include "copse/remote.hpp"

namespace copse::api {

// Throws unless all of `place` lies within the segment.
void require_inside(const SegmentKey& segment, const Layout& place);

// The memory that one rank has attached. For one thread at a time.
class Segments {
 public:
  // Memory is in use for as long as a copy of its lease exists.
  using Lease = std::shared_ptr<const std::span<std::byte>>;

  // `first_serial` should be random, so that a key from an earlier runtime matches no segment.
  Segments(int rank, std::uint64_t first_serial) : rank_(rank), next_serial_(first_serial) {}

  SegmentKey attach(std::span<std::byte> memory);
  Lease detach(std::uint64_t serial);

  // Throws unless the segment is attached and holds `place`.
  Lease lease(std::uint64_t serial, const Layout& place) const;

 private:
  int rank_;
  std::uint64_t next_serial_;
  std::unordered_map<std::uint64_t, Lease> attached_;
};

}  // namespace copse::api
