#pragma once

#include <cstddef>
#include <vector>

#include "base/posix.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// A segment of zeroed memory for each rank, mapped by all ranks of its node. A segment is an
// anonymous file that neighbours open through /proc: only its user can, and it vanishes with the
// last of them however they end.
class SharedSegments {
 public:
  // Collective over the job: it succeeds or throws on all ranks. The first `reserved_bytes` of
  // every segment can be used at once.
  SharedSegments(const Bootstrap& bootstrap, const Placement& placement, std::size_t bytes,
                 std::size_t reserved_bytes);

  // Null for a rank of another node.
  std::byte* of(int rank) const { return mappings_[rank].data(); }

  // Backs a part of this rank's segment with memory. To touch a part before that risks SIGBUS.
  bool reserve(std::size_t offset_bytes, std::size_t bytes) const;

 private:
  Descriptor file_;
  std::vector<Mapping> mappings_;
};

}  // namespace copse::p2p
