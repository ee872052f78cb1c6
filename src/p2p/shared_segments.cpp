#include "p2p/shared_segments.hpp"

namespace copse::p2p {

SharedSegments::SharedSegments(const Bootstrap& bootstrap, const Placement& placement,
                               std::size_t bytes, std::size_t reserved_bytes)
    : mappings_(bootstrap.ranks) {
  bootstrap.together([&] {
    file_ = SharedFile(bytes, reserved_bytes);
    mappings_[bootstrap.rank] = file_.map();
  });
  const std::vector<SharedFile::Address> addresses = bootstrap.allgather(file_.address());
  bootstrap.together([&] {
    for (int rank = 0; rank < bootstrap.ranks; ++rank) {
      if (rank != bootstrap.rank && placement.is_neighbour(rank))
        mappings_[rank] = SharedFile::map(rank, addresses[rank]);
    }
  });
}

}  // namespace copse::p2p
