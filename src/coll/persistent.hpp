#pragma once

#include "coll/communicator.hpp"

namespace copse::coll {

// A collective that is set up once and started many times. It has a tag space and slots of its
// own, so ranks may start it in any order with others. It outlives its requests.
class Persistent : Pinned {
 public:
  // Collective over `parent`. All that `collective` points to must last as long as this does.
  Persistent(Communicator& parent, const Collective& collective)
      : communicator_(parent, Communicator::Branch()),
        collective_(collective),
        choice_(communicator_.prepare(collective)) {}

  // Of the last start. If it is `mpi`, the call is the caller's to run, and must not be started.
  const Choice& choice() const { return choice_; }

  // Once the last start is finished.
  std::unique_ptr<Request> start(Request::Notifier notifier = {}) {
    Communicator::Begun begun = communicator_.start(collective_, std::move(notifier));
    choice_ = begun.choice;
    return std::move(begun.request);
  }

 private:
  Communicator communicator_;
  Collective collective_;
  Choice choice_;
};

}  // namespace copse::coll
