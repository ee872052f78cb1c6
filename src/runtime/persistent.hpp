#pragma once

#include <optional>

#include "runtime/dispatcher.hpp"

namespace copse::runtime {

// A collective that is planned once and started many times. It has a context id and shared memory
// of its own, so ranks may start it in any order with others. It outlives its requests.
class Persistent : Immovable {
 public:
  // Collective over `parent`. All that `call` points to must last as long as this object does.
  Persistent(Dispatcher& parent, const coll::Collective& call)
      : dispatcher_(parent, Dispatcher::ForPersistentCall()),
        call_(call),
        plain_(coll::PlainCall::of(call)),
        planned_(dispatcher_.plan_request(call)) {}

  // If it is `mpi`, the call is the caller's to run, and must not be started.
  const coll::Choice& choice() const { return planned_.choice; }

  // Of the last start.
  profile::Label label() const {
    if (!was_plain_) return choice().label(Form::persistent);
    return {.op = call_.op, .algorithm = "shm_flat", .form = Form::persistent};
  }

  // Once the last start is complete.
  void start(Request& request) {
    was_plain_ =
        plain_ && dispatcher_.start_plain(call_.op, *plain_, request) == PlainOutcome::taken;
    if (!was_plain_) dispatcher_.start_again(call_, planned_, request);
  }

 private:
  Dispatcher dispatcher_;
  coll::Collective call_;
  std::optional<coll::PlainCall> plain_;
  Dispatcher::Planned planned_;
  bool was_plain_ = false;
};

}  // namespace copse::runtime
