// The one path of all collectives, in all their forms.
#pragma once

#include <mpi.h>

#include <optional>

#include "pmpi/call_site.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/plain_call.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/submission.hpp"

namespace copse::pmpi {

// Ends the call scope if the call fails. The program's error handler has then run, and may have
// thrown or have freed the communicator.
[[gnu::always_inline]] inline int pass_on(Shim& shim, Communicator* communicator,
                                          observe::CallScope& scope, auto call_mpi) try {
  const int code = call_mpi();
  if (code != MPI_SUCCESS && shim.communicators().has(communicator)) scope.end(false);
  return code;
} catch (...) {
  if (shim.communicators().has(communicator)) scope.end(false);
  throw;
}

// `submit` is true if copse has taken the call. `count_alone` runs and counts one while there is no
// shim. `request` is null for a blocking one.
template <Op Kind, Form How>
[[gnu::always_inline]] inline int intercept(MPI_Comm comm, int root, const MPI_Request* request,
                                            auto submit, auto count_alone, auto call_mpi) {
  Shim* const shim = Shim::current();
  if (shim == nullptr && Sessions::ledger() != nullptr && comm != MPI_COMM_NULL)
    return count_alone(CallSites::of_this_call());
  if (shim == nullptr || shim->ignores(Kind) || comm == MPI_COMM_NULL) return call_mpi();

  Communicator* communicator = nullptr;
  Failure failure = guarded([&] { communicator = &shim->communicators().find(comm); });
  if (failure) return failure.raise(comm);
  observe::CallScope scope(communicator->log(), {Kind, How, root}, CallSites::of_this_call());
  bool is_taken = false;
  failure = guarded(
      [&]() __attribute__((always_inline)) { is_taken = submit(*shim, *communicator, scope); });
  if (failure) {
    scope.end(false);
    return failure.raise(comm);
  }
  if (!is_taken) {
    if (const int code = pass_on(*shim, communicator, scope, call_mpi); code != MPI_SUCCESS)
      return code;
  }
  if (How != Form::blocking && scope.is_observed() && request != nullptr) {
    guarded([&] {
      shim->handle_notes()->remove(*request);
      shim->request_timer()->add(
          *request, std::make_shared<observe::RequestRecord>(communicator->shared_log(), scope));
    });
  }
  scope.end(true);
  return MPI_SUCCESS;
}

// The three entry points of a collective whose parameters `Describe` takes.
template <Op Kind, auto Describe>
struct Forms;

template <Op Kind, class... Given, Arguments (*Describe)(Given...)>
struct Forms<Kind, Describe> {
  [[gnu::always_inline]] static int blocking(auto next, Given... given) {
    return run<Form::blocking>(nullptr, [=] { return next(given...); }, given...);
  }

  [[gnu::always_inline]] static int nonblocking(auto next, Given... given, MPI_Request* request) {
    return run<Form::nonblocking>(request, [=] { return next(given..., request); }, given...);
  }

  [[gnu::always_inline]] static int persistent(auto next, Given... given, MPI_Info info,
                                               MPI_Request* request) {
    return run<Form::persistent>(request, [=] { return next(given..., info, request); }, given...);
  }

 private:
  template <Form How>
  [[gnu::always_inline]] static int run(MPI_Request* request, auto call_mpi, Given... given) {
    const Arguments arguments = Describe(given...);
    const auto submit = [&](Shim& shim, Communicator& communicator,
                            observe::CallScope& scope) __attribute__((always_inline)) {
      if constexpr (coll::can_be_plain(Kind) && How != Form::persistent) {
        const runtime::PlainOutcome outcome =
            try_plain<Kind, How>(shim, communicator, scope, arguments, request);
        if (outcome != runtime::PlainOutcome::declined)
          return outcome == runtime::PlainOutcome::taken;
      }
      return submit_general<How>(shim, communicator, scope, request,
                                 MpiCall(decltype(call_mpi)(call_mpi)), given...);
    };
    const auto count_alone = [&](const void* site) __attribute__((always_inline)) {
      return count_without_shim(How, site, MpiCall(decltype(call_mpi)(call_mpi)), given...);
    };
    return intercept<Kind, How>(arguments.comm, arguments.root, request, submit, count_alone,
                                call_mpi);
  }

  [[gnu::cold, gnu::noinline]] static int count_without_shim(Form form, const void* site,
                                                             MpiCall call_mpi, Given... given) {
    return Sessions::count(Kind, form, Describe(given...), site, call_mpi);
  }

  // Apart, so that a plain call's arguments can stay in registers.
  template <Form How>
  [[gnu::noinline]] static bool submit_general(Shim& shim, Communicator& communicator,
                                               observe::CallScope& scope, MPI_Request* request,
                                               MpiCall call_mpi, Given... given) {
    const Arguments arguments = Describe(given...);
    return Submission<Kind, How>(shim, communicator, scope, arguments).make(request, call_mpi);
  }
};

}  // namespace copse::pmpi
