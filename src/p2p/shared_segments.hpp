#pragma once

#include <cstddef>
#include <vector>

#include "p2p/bootstrap.hpp"
#include "p2p/placement.hpp"
#include "p2p/shared_file.hpp"

namespace copse::p2p {

// A shared file for each rank, mapped by all ranks of its node.
class SharedSegments {
 public:
  // Collective over the job: it succeeds or throws on all ranks. The first `reserved_bytes` of
  // every segment can be used at once.
  SharedSegments(const Bootstrap& bootstrap, const Placement& placement, std::size_t bytes,
                 std::size_t reserved_bytes);

  // Null for a rank of another node.
  std::byte* of(int rank) const { return mappings_[rank].data(); }

  // Of this rank's segment.
  bool reserve(std::size_t offset_bytes, std::size_t bytes) const {
    return file_.reserve(offset_bytes, bytes);
  }

 private:
  SharedFile file_;
  std::vector<Mapping> mappings_;
};

}  // namespace copse::p2p
