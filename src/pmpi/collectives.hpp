// The one path of all collectives, in all their forms.
#pragma once

#include <mpi.h>

#include <memory>
#include <optional>

#include "pmpi/errors.hpp"
#include "pmpi/plain_call.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/translation.hpp"

namespace copse::pmpi {

// How to count a call that the MPI runs.
struct Tally {
  profile::Ledger& ledger;
  profile::Label label;
  std::size_t bytes;
  int ranks;
};

// Offers one call to the engine. Each function is true if copse has taken it.
template <Op Kind, Form How>
class Offer : Pinned {
 public:
  explicit Offer(const Arguments& arguments) : arguments_(arguments) {}

  // `call_mpi` is there to be compared with.
  bool make(Job* job, MPI_Request* request, MpiCall call_mpi) {
    if (job == nullptr) return pass(Sessions::ledger(), Sessions::obstacle);
    Counterpart& counterpart = job->communicators().find(arguments_.comm, How != Form::nonblocking);
    if (!counterpart.is_served()) return pass(job->foreign_ledger(), counterpart.why_not_served());
    if constexpr (How == Form::blocking) {
      return run(*job, counterpart, call_mpi);
    } else {
      return request != nullptr && begin(*job, counterpart, *request);
    }
  }

  // Set if the call is the MPI's, and there is a profile.
  const std::optional<Tally>& tally() const { return tally_; }

 private:
  struct Kept : KeptCall {
    Kept(Job& job, Counterpart& owner, const Arguments& arguments)
        : KeptCall{owner.shared_from_this()}, translation(job, owner, arguments, How) {}

    Translation<Kind> translation;
  };

  bool run(Job& job, Counterpart& counterpart, MpiCall call_mpi) {
    coll::Communicator& communicator = counterpart.served();
    const Translation<Kind> translation(job, counterpart, arguments_, How);
    const coll::Collective& call = translation.collective();
    if (translation.obstacle() != nullptr)
      return pass(communicator.ledger(), translation.obstacle(), call.bytes);
    return settle(communicator, call,
                  job.comparison() == nullptr
                      ? communicator.run(call)
                      : job.comparison()->run(communicator, call, arguments_, translation.operand(),
                                              call_mpi));
  }

  // Starts a nonblocking call, or sets up a persistent one.
  bool begin(Job& job, Counterpart& counterpart, MPI_Request& handle) {
    const auto kept = std::make_shared<const Kept>(job, counterpart, arguments_);
    const coll::Collective& call = kept->translation.collective();
    if (const char* const obstacle = kept->translation.obstacle())
      return pass(counterpart.served().ledger(), obstacle, call.bytes);
    return settle(counterpart.served(), call,
                  How == Form::persistent ? job.persistents().add(kept, call, handle)
                                          : job.requests().start(kept, call, handle));
  }

  bool settle(const coll::Communicator& communicator, const coll::Collective& call,
              const coll::Choice& choice) {
    if (choice.kind() != Algorithm::Kind::mpi) return true;
    if (communicator.ledger() != nullptr) {
      tally_.emplace(
          Tally{*communicator.ledger(), choice.label(How), call.bytes, communicator.size()});
    }
    return false;
  }

  bool pass(profile::Ledger* ledger, const char* reason, std::size_t bytes = 0) {
    if (ledger == nullptr) return false;
    int ranks = 0;
    check(PMPI_Comm_size(arguments_.comm, &ranks));
    tally_.emplace(Tally{
        *ledger, {.op = Kind, .algorithm = "mpi", .reason = reason, .form = How}, bytes, ranks});
    return false;
  }

  const Arguments& arguments_;
  std::optional<Tally> tally_;
};

template <Op Kind, Form How>
int intercept(const Arguments& arguments, MPI_Request* request, auto call_mpi) {
  Job* const job = Job::current();
  const bool is_ignored = job == nullptr ? Sessions::ledger() == nullptr : job->ignores(Kind);
  if (is_ignored || arguments.comm == MPI_COMM_NULL) return call_mpi();
  Offer<Kind, How> offer(arguments);
  bool is_taken = false;
  const Failure failure = guarded([&] { is_taken = offer.make(job, request, MpiCall(call_mpi)); });
  if (failure) return failure.raise(arguments.comm);
  if (is_taken) return MPI_SUCCESS;
  const std::optional<Tally>& tally = offer.tally();
  if (!tally) return call_mpi();
  const Clock::time_point began = Clock::now();
  const int code = call_mpi();
  tally->ledger.record(tally->label, tally->bytes, tally->ranks, Clock::now() - began);
  return code;
}

// The three entry points of a collective whose parameters `Describe` takes.
template <Op Kind, auto Describe>
struct Forms;

template <Op Kind, class... Given, Arguments (*Describe)(Given...)>
struct Forms<Kind, Describe> {
  [[gnu::always_inline]] static int blocking(int (*next)(Given...), Given... given) {
    if constexpr (coll::can_be_plain(Kind)) {
      using enum coll::Communicator::Plain;
      Job* const job = Job::current();
      const Arguments arguments = Describe(given...);
      if (job != nullptr && !job->ignores(Kind) && arguments.comm != MPI_COMM_NULL) {
        auto outcome = declined;
        const Failure failure = guarded([&] { outcome = run_plain<Kind>(*job, arguments); });
        if (failure) return failure.raise(arguments.comm);
        if (outcome != declined) return outcome == done ? MPI_SUCCESS : next(given...);
      }
    }
    return any_blocking(next, given...);
  }

  [[gnu::noinline]] static int any_blocking(int (*next)(Given...), Given... given) {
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
