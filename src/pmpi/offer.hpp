#pragma once

#include <mpi.h>

#include <memory>

#include "pmpi/errors.hpp"
#include "pmpi/translation.hpp"

namespace copse::pmpi {

// Offers one call to the engine, and describes it to its visit. Each function is true if copse has
// taken the call.
template <Op Kind, Form How>
class Offer : Pinned {
 public:
  Offer(Job& job, Counterpart& counterpart, observe::Visit& visit, const Arguments& arguments)
      : job_(job), counterpart_(counterpart), visit_(visit), arguments_(arguments) {}

  // `call_mpi` is there to be compared with.
  bool make(MPI_Request* request, MpiCall call_mpi) try {
    if (!counterpart_.is_served()) return measure();
    if constexpr (How == Form::blocking) {
      return run(call_mpi);
    } else {
      return request != nullptr && begin(*request);
    }
  } catch (const Error& cause) {
    // Merely to observe a call must not refuse one that the MPI would let pass.
    if (!counterpart_.is_served() || (!visit_.is_checked() && job_.leaves_to_mpi(Kind)))
      return pass(Translation<Kind>::invalid);
    counterpart_.served().revoke(cause);
    throw;
  }

 private:
  struct Kept : KeptCall {
    Kept(Job& job, Counterpart& owner, const Arguments& arguments)
        : KeptCall{owner.shared_from_this()}, translation(job, owner, arguments, How) {}

    Translation<Kind> translation;
  };

  bool run(MpiCall call_mpi) {
    coll::Communicator& communicator = counterpart_.served();
    const Translation<Kind> translation(job_, counterpart_, arguments_, How);
    return submit(translation, [&](const coll::Collective& call) {
      return job_.comparison() == nullptr ? communicator.run(call)
                                          : job_.comparison()->run(communicator, call, arguments_,
                                                                   translation.operand(), call_mpi);
    });
  }

  // Starts a nonblocking call, or sets up a persistent one.
  bool begin(MPI_Request& handle) {
    const auto kept = std::make_shared<const Kept>(job_, counterpart_, arguments_);
    return submit(kept->translation, [&](const coll::Collective& call) {
      return How == Form::persistent ? job_.persistents().add(kept, call, handle)
                                     : job_.requests().start(kept, call, handle);
    });
  }

  bool submit(const Translation<Kind>& translation, auto give_to_engine) {
    const coll::Collective& call = translation.collective();
    if (!translation.is_valid()) return pass(translation.obstacle());
    if (visit_.is_checked())
      visit_.check(call, traits(Kind).reduces ? operator_name(arguments_.op) : "");
    if (translation.obstacle() != nullptr) {
      describe(passed_for(translation.obstacle()), call);
      return false;
    }
    const coll::Choice choice = give_to_engine(call);
    if (visit_.is_observed()) describe(choice.label(How), call);
    return choice.kind() != Algorithm::Kind::mpi;
  }

  static profile::Label passed_for(const char* reason) {
    return {.op = Kind, .algorithm = "mpi", .reason = reason, .form = How};
  }

  void describe(const profile::Label& label, const coll::Collective& call) {
    if (!visit_.is_observed()) return;
    const int ranks = counterpart_.team()->size();
    visit_.describe({label, call.bytes, ranks, observe::hears_all(call, ranks)});
  }

  // For a call on a communicator that copse does not serve.
  bool measure() {
    if (!visit_.is_observed()) return false;
    job_.communicators().examine(arguments_.comm, counterpart_);
    const char* const reason = counterpart_.why_not_served();
    if (counterpart_.team() == nullptr) return pass(reason);
    const Translation<Kind> translation(job_, counterpart_, arguments_, How);
    if (!translation.is_valid()) return pass(reason);
    describe(passed_for(reason), translation.collective());
    return false;
  }

  // For a call whose arguments have not been read.
  bool pass(const char* reason) {
    if (!visit_.is_observed()) return false;
    int ranks = 0;
    check(PMPI_Comm_size(arguments_.comm, &ranks));
    visit_.describe({.label = passed_for(reason), .ranks = ranks});
    return false;
  }

  Job& job_;
  Counterpart& counterpart_;
  observe::Visit& visit_;
  const Arguments& arguments_;
};

}  // namespace copse::pmpi
