#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "node/arena.hpp"
#include "node/directory.hpp"
#include "p2p/inbox.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// The node's arena, and what every rank keeps in it from the start.
class NodeMemory : Immovable {
 public:
  struct Header {
    Inbox inbox;
    std::array<int, 2> pipes;  // the descriptors of the rank's FailureDetector
  };

  // Creates this rank's part, and notes in `own` where the other ranks will find it.
  explicit NodeMemory(ProcessInfo& own);

  // Maps the parts of all local ranks. `placement` outlives this object.
  void attach(const Placement& placement);

  Header& own_header() const { return own_header_; }
  // `rank` must be local, and attach() must have run.
  Header& header_of(int rank) const { return *headers_[placement_->place_of(rank)]; }

  node::Directory& directory() { return directory_; }

 private:
  node::Arena arena_;
  std::unique_ptr<node::FileServer> server_;  // which stays only if a local rank needs it
  node::Directory directory_{arena_};
  std::uint64_t header_offset_bytes_;
  Header& own_header_;
  const Placement* placement_ = nullptr;
  std::vector<Header*> headers_;  // by place in the node
};

}  // namespace copse::p2p
