#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "p2p/inbox.hpp"
#include "p2p/placement.hpp"
#include "p2p/shared_file.hpp"

namespace copse::p2p {

// A node's shared memory: one file for each rank, which all local ranks map. A file has a header
// for this layer, and then an area for the layers above.
class NodeMemory {
 public:
  struct alignas(4 * kib) Header {
    Inbox inbox;
    std::array<int, 2> pipes;  // the descriptors of the rank's FailureDetector
  };

  // Creates this rank's file, and notes in `own` where the other ranks will find it.
  NodeMemory(std::size_t area_bytes, ProcessInfo& own);

  // Maps the files of all local ranks. `placement` outlives this object.
  void attach(const Placement& placement);

  Header& own_header() const { return *reinterpret_cast<Header*>(own_.data()); }
  // For these two, `rank` must be local, and attach() must have run.
  Header& header_of(int rank) const { return *reinterpret_cast<Header*>(file_of(rank)); }
  std::byte* area_of(int rank) const { return file_of(rank) + sizeof(Header); }

  // Backs a part of this rank's area with memory. Touching an unreserved part risks SIGBUS.
  bool reserve(std::size_t offset_bytes, std::size_t bytes) const {
    return file_.reserve(sizeof(Header) + offset_bytes, bytes);
  }

 private:
  std::byte* file_of(int rank) const { return files_[placement_->place_of(rank)]; }

  SharedFile file_;
  Mapping own_;
  const Placement* placement_ = nullptr;
  std::vector<Mapping> others_;
  std::vector<std::byte*> files_;  // by place in the node
};

}  // namespace copse::p2p
