// The one path of all collectives, in all their forms.
#pragma once

#include <mpi.h>

#include <optional>

#include "pmpi/call_site.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/offer.hpp"
#include "pmpi/plain_call.hpp"
#include "pmpi/sessions.hpp"

namespace copse::pmpi {

// Ends the visit if the call fails. The program's error handler has then run, and may have thrown
// or have freed the communicator.
[[gnu::always_inline]] inline int pass_on(Job& job, Counterpart* counterpart, observe::Visit& visit,
                                          auto call_mpi) try {
  const int code = call_mpi();
  if (code != MPI_SUCCESS && job.communicators().has(counterpart)) visit.end(false);
  return code;
} catch (...) {
  if (job.communicators().has(counterpart)) visit.end(false);
  throw;
}

// `offer` is true if copse has taken the call. `request` is null for a blocking one.
template <Op Kind, Form How>
[[gnu::always_inline]] inline int intercept(MPI_Comm comm, int root, const MPI_Request* request,
                                            auto offer, auto call_mpi) {
  Job* const job = Job::current();
  if (job == nullptr && Sessions::ledger() != nullptr && comm != MPI_COMM_NULL)
    return Sessions::count(Kind, How, comm, CallSites::of_this_call(),
                           MpiCall(decltype(call_mpi)(call_mpi)));
  if (job == nullptr || job->ignores(Kind) || comm == MPI_COMM_NULL) return call_mpi();

  Counterpart* counterpart = nullptr;
  Failure failure = guarded([&] { counterpart = &job->communicators().find(comm); });
  if (failure) return failure.raise(comm);
  observe::Visit visit(counterpart->logbook(), {Kind, How, root}, CallSites::of_this_call());
  bool is_taken = false;
  failure = guarded(
      [&]() __attribute__((always_inline)) { is_taken = offer(*job, *counterpart, visit); });
  if (failure) {
    visit.end(false);
    return failure.raise(comm);
  }
  if (!is_taken) {
    if (const int code = pass_on(*job, counterpart, visit, call_mpi); code != MPI_SUCCESS)
      return code;
  }
  if (How != Form::blocking && visit.is_observed() && request != nullptr) {
    guarded([&] {
      job->pendings()->add(*request,
                           std::make_shared<observe::Ticket>(counterpart->shared_logbook(), visit));
    });
  }
  visit.end(true);
  return MPI_SUCCESS;
}

// For any call that is not plain.
template <Op Kind, Form How>
[[gnu::always_inline]] inline int intercept(const Arguments& arguments, MPI_Request* request,
                                            auto call_mpi) {
  const auto offer = [&](Job& job, Counterpart& counterpart, observe::Visit& visit) {
    return Offer<Kind, How>(job, counterpart, visit, arguments).make(request, MpiCall(call_mpi));
  };
  return intercept<Kind, How>(arguments.comm, arguments.root, request, offer, call_mpi);
}

// The three entry points of a collective whose parameters `Describe` takes.
template <Op Kind, auto Describe>
struct Forms;

template <Op Kind, class... Given, Arguments (*Describe)(Given...)>
struct Forms<Kind, Describe> {
  [[gnu::always_inline]] static int blocking(int (*next)(Given...), Given... given) {
    const Arguments arguments = Describe(given...);
    const auto offer = [&](Job& job, Counterpart& counterpart,
                           observe::Visit& visit) __attribute__((always_inline)) {
      if constexpr (coll::can_be_plain(Kind)) {
        using enum coll::Communicator::Plain;
        const auto outcome = run_plain<Kind>(job, counterpart, visit, arguments);
        if (outcome != declined) return outcome == done;
      }
      return offer_blocking(job, counterpart, visit, next, given...);
    };
    return intercept<Kind, Form::blocking>(arguments.comm, arguments.root, nullptr, offer,
                                           [=] { return next(given...); });
  }

  // Apart, so that a plain call's arguments can stay in registers.
  [[gnu::noinline]] static bool offer_blocking(Job& job, Counterpart& counterpart,
                                               observe::Visit& visit, int (*next)(Given...),
                                               Given... given) {
    const Arguments arguments = Describe(given...);
    const auto call_mpi = [=] { return next(given...); };
    return Offer<Kind, Form::blocking>(job, counterpart, visit, arguments)
        .make(nullptr, MpiCall(call_mpi));
  }

  static int nonblocking(int (*next)(Given..., MPI_Request*), Given... given,
                         MPI_Request* request) {
    return intercept<Kind, Form::nonblocking>(Describe(given...), request,
                                              [=] { return next(given..., request); });
  }

  static int persistent(int (*next)(Given..., MPI_Info, MPI_Request*), Given... given,
                        MPI_Info info, MPI_Request* request) {
    return intercept<Kind, Form::persistent>(Describe(given...), request,
                                             [=] { return next(given..., info, request); });
  }
};

}  // namespace copse::pmpi
