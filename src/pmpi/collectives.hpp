// The one path of all collectives, in all their forms.
#pragma once

#include <mpi.h>

#include <memory>

#include "pmpi/errors.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/translation.hpp"

namespace copse::pmpi {

// What became of a call. If it is the MPI's to run, the rest says how to count it.
struct Outcome {
  bool is_taken = false;
  profile::Ledger* ledger = nullptr;
  profile::Label label{};
  std::size_t bytes = 0;
  int ranks = 0;
};

inline profile::Label passed_on(Op op, Form form, const char* reason) {
  return {.op = op, .algorithm = "mpi", .reason = reason, .form = form};
}

// Of a call whose arguments copse does not read.
inline Outcome unread(profile::Ledger* ledger, MPI_Comm comm, const profile::Label& label) {
  int ranks = 0;
  if (ledger != nullptr) check(PMPI_Comm_size(comm, &ranks));
  return {false, ledger, label, 0, ranks};
}

inline Outcome handed_over(const coll::Communicator& communicator, const coll::Collective& call,
                           const profile::Label& label) {
  return {false, communicator.ledger(), label, call.bytes, communicator.size()};
}

// `call_mpi` is there to be compared with.
template <Op Kind>
Outcome run(Job& job, Counterpart& counterpart, const Arguments& arguments, MpiCall call_mpi) {
  coll::Communicator& communicator = counterpart.served();
  const Translation<Kind> translation(job, counterpart, arguments, Form::blocking);
  const coll::Collective& call = translation.collective();
  if (translation.obstacle() != nullptr) {
    return handed_over(communicator, call, passed_on(Kind, Form::blocking, translation.obstacle()));
  }
  const coll::Choice choice =
      job.comparison() == nullptr
          ? communicator.run(call)
          : job.comparison()->run(communicator, call, arguments, translation.operand(), call_mpi);
  if (choice.kind() != Algorithm::Kind::mpi) return {true};
  return handed_over(communicator, call, choice.label());
}

template <Op Kind>
struct KeptTranslation : KeptCall {
  KeptTranslation(Job& job, Counterpart& owner, const Arguments& arguments, Form form)
      : KeptCall{owner.shared_from_this()}, translation(job, owner, arguments, form) {}

  Translation<Kind> translation;
};

// Starts a nonblocking call, or sets up a persistent one.
template <Op Kind>
Outcome begin(Job& job, Counterpart& counterpart, const Arguments& arguments, Form form,
              MPI_Request& handle) {
  const auto kept =
      std::make_shared<const KeptTranslation<Kind>>(job, counterpart, arguments, form);
  const coll::Collective& call = kept->translation.collective();
  if (const char* const obstacle = kept->translation.obstacle()) {
    return handed_over(counterpart.served(), call, passed_on(Kind, form, obstacle));
  }
  const coll::Choice choice = form == Form::persistent ? job.persistents().add(kept, call, handle)
                                                       : job.requests().start(kept, call, handle);
  if (choice.kind() != Algorithm::Kind::mpi) return {true};
  return handed_over(counterpart.served(), call, choice.label(form));
}

template <Op Kind, Form How>
Outcome attempt(Job* job, const Arguments& arguments, MPI_Request* request, MpiCall call_mpi) {
  if (job == nullptr) {
    return unread(Sessions::ledger(), arguments.comm, passed_on(Kind, How, Sessions::obstacle));
  }
  Counterpart& counterpart = job->communicators().find(arguments.comm, How != Form::nonblocking);
  if (!counterpart.is_served()) {
    return unread(job->foreign_ledger(), arguments.comm,
                  passed_on(Kind, How, counterpart.why_not_served()));
  }
  if constexpr (How == Form::blocking) {
    return run<Kind>(*job, counterpart, arguments, call_mpi);
  } else {
    return request == nullptr ? Outcome()
                              : begin<Kind>(*job, counterpart, arguments, How, *request);
  }
}

template <Op Kind, Form How>
int intercept(const Arguments& arguments, MPI_Request* request, auto call_mpi) {
  Job* const job = Job::current();
  const bool is_ignored = job == nullptr ? Sessions::ledger() == nullptr : job->ignores(Kind);
  if (is_ignored || arguments.comm == MPI_COMM_NULL) return call_mpi();
  Outcome outcome;
  const Failure failure =
      guarded([&] { outcome = attempt<Kind, How>(job, arguments, request, MpiCall(call_mpi)); });
  if (failure) return failure.raise(arguments.comm);
  if (outcome.is_taken) return MPI_SUCCESS;
  if (outcome.ledger == nullptr) return call_mpi();
  const Clock::time_point began = Clock::now();
  const int code = call_mpi();
  outcome.ledger->record(outcome.label, outcome.bytes, outcome.ranks, Clock::now() - began);
  return code;
}

// The three entry points of a collective whose parameters `Describe` takes.
template <Op Kind, auto Describe>
struct Forms;

template <Op Kind, class... Given, Arguments (*Describe)(Given...)>
struct Forms<Kind, Describe> {
  static int blocking(int (*next)(Given...), Given... given) {
    return intercept<Kind, Form::blocking>(Describe(given...), nullptr,
                                           [=] { return next(given...); });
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
