#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "node/arena.hpp"
#include "node/directory.hpp"
#include "node/loan.hpp"
#include "p2p/inbox.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// The node's arena, and what every rank keeps in it from the start.
class NodeMemory : Immovable {
 public:
  struct Header {
    Inbox inbox;
    std::array<int, 2> pipes;  // the descriptors of the rank's FailureDetector
    node::Loan sample;         // for others to try whether the kernel lets them read this rank
    node::Recall recall;       // of the data of all its messages
  };

  // Creates this rank's part, and notes in `own` where the other ranks will find it.
  explicit NodeMemory(ProcessInfo& own);
  ~NodeMemory();

  // Maps the parts of all local ranks. `placement` outlives this object.
  void attach(const Placement& placement);

  // Whether this rank can read its neighbour through the kernel, and faster than by two copies.
  bool try_kernel_copy();
  // Before any long message, one of these is called, alike on all ranks of the job.
  void allow_loans(bool kernel_copy_pays, bool can_share_arrays);
  void forbid_loans() { arena_->hide_process(); }
  bool kernel_copy_pays() const { return kernel_copy_pays_; }

  Header& own_header() const { return own_header_; }
  // `rank` must be local, and attach() must have run.
  Header& header_of(int rank) const { return *headers_[placement_->place_of(rank)]; }

  node::Arena& arena() const { return *arena_; }
  node::Directory& directory() { return directory_; }

 private:
  std::shared_ptr<node::Arena> arena_;        // which the program's arrays may keep for longer
  std::unique_ptr<node::FileServer> server_;  // which stays only if a local rank needs it
  node::Directory directory_{*arena_};
  std::uint64_t header_offset_bytes_;
  Header& own_header_;
  const Placement* placement_ = nullptr;
  std::vector<Header*> headers_;  // by place in the node
  bool kernel_copy_pays_ = false;
};

}  // namespace copse::p2p
