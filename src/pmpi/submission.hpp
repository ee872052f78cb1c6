#pragma once

#include <mpi.h>

#include <memory>

#include "pmpi/call_bytes.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/translation.hpp"

namespace copse::pmpi {

// Gives one call to its dispatcher, and describes it to its call scope. Each function is true if
// copse has taken the call.
template <Op Kind, Form How>
class Submission : Immovable {
 public:
  Submission(Shim& shim, Communicator& communicator, observe::CallScope& scope,
             const Arguments& arguments)
      : shim_(shim), communicator_(communicator), scope_(scope), arguments_(arguments) {}

  // `call_mpi` is there to be compared with.
  bool make(MPI_Request* request, MpiCall call_mpi) try {
    if (!communicator_.is_identified()) return measure();
    if constexpr (How == Form::blocking) {
      return run(call_mpi);
    } else {
      return request != nullptr && begin(*request);
    }
  } catch (const Error& cause) {
    // Merely to observe a call must not refuse one that the MPI would let pass.
    if (!communicator_.is_identified() || (!scope_.is_checked() && shim_.leaves_to_mpi(Kind)))
      return pass(Translation<Kind>::invalid);
    communicator_.dispatcher().revoke(cause);
    throw;
  }

 private:
  struct Kept final : KeptArguments {
    Kept(Shim& shim, Communicator& communicator, const Arguments& arguments)
        : translation(shim, communicator, arguments, How) {}

    Translation<Kind> translation;
  };

  bool run(MpiCall call_mpi) {
    runtime::Dispatcher& dispatcher = communicator_.dispatcher();
    const Translation<Kind> translation(shim_, communicator_, arguments_, How);
    return submit(translation, [&](const coll::Collective& call) {
      return shim_.comparison() == nullptr
                 ? dispatcher.run(call)
                 : shim_.comparison()->run(dispatcher, call, arguments_, translation.operand(),
                                           call_mpi);
    });
  }

  // Starts a nonblocking call, or sets up a persistent one.
  bool begin(MPI_Request& handle) {
    auto kept = std::make_unique<Kept>(shim_, communicator_, arguments_);
    return submit(kept->translation, [&](const coll::Collective& call) {
      if constexpr (How == Form::persistent) {
        auto persistent = std::make_unique<runtime::Persistent>(communicator_.dispatcher(), call);
        const coll::Choice choice = persistent->choice();
        if (choice.kind() != Algorithm::Kind::mpi)
          handle = shim_.requests().add(communicator_, std::move(kept), std::move(persistent));
        return choice;
      } else {
        coll::Choice choice;
        shim_.requests().start(communicator_, handle, [&](MpiRequest& request) {
          choice = communicator_.dispatcher().start(call, request);
          if (choice.kind() == Algorithm::Kind::mpi) return false;
          request.arguments = std::move(kept);
          return true;
        });
        return choice;
      }
    });
  }

  bool submit(const Translation<Kind>& translation, auto give_to_dispatcher) {
    const coll::Collective& call = translation.collective();
    if (!translation.is_valid()) return pass(translation.obstacle());
    if (scope_.is_checked())
      scope_.check(call, traits(Kind).reduces ? operator_name(arguments_.op) : "");
    if (translation.obstacle() != nullptr) {
      describe(passed_for(translation.obstacle()), call);
      return false;
    }
    const coll::Choice choice = give_to_dispatcher(call);
    if (scope_.is_observed()) describe(choice.label(How), call);
    return choice.kind() != Algorithm::Kind::mpi;
  }

  static profile::Label passed_for(const char* reason) {
    return {.op = Kind, .algorithm = "mpi", .reason = reason, .form = How};
  }

  void describe(const profile::Label& label, const coll::Collective& call) {
    if (!scope_.is_observed()) return;
    const int ranks = communicator_.group().size();
    scope_.describe({label, call.bytes, ranks, observe::depends_on_all_ranks(call, ranks)});
  }

  // For a call on a communicator that copse does not serve.
  bool measure() {
    if (!scope_.is_observed()) return false;
    shim_.communicators().examine(arguments_.comm, communicator_);
    return pass(why_not_served(communicator_), bytes_of(Kind, arguments_));
  }

  // For a call whose arguments have not been translated.
  bool pass(const char* reason, std::size_t bytes = 0) {
    if (!scope_.is_observed()) return false;
    int ranks = 0;
    check(PMPI_Comm_size(arguments_.comm, &ranks));
    scope_.describe({.label = passed_for(reason), .bytes = bytes, .ranks = ranks});
    return false;
  }

  Shim& shim_;
  Communicator& communicator_;
  observe::CallScope& scope_;
  const Arguments& arguments_;
};

}  // namespace copse::pmpi
