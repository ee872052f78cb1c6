// The one path of all blocking collectives.
#pragma once

#include <mpi.h>

#include <optional>

#include "pmpi/errors.hpp"
#include "pmpi/translation.hpp"

namespace copse::pmpi {

// A call that the MPI is to run, and how to count it.
struct Handover {
  profile::Ledger* ledger = nullptr;
  profile::Label label{};
  std::size_t bytes = 0;
  int ranks = 0;
};

// Runs the call, or says why not.
template <Op Kind>
std::optional<Handover> attempt(Job& job, MPI_Comm comm, const Arguments& arguments) {
  const auto declined = [](const char* reason) {
    return profile::Label{.op = Kind, .algorithm = "mpi", .reason = reason};
  };
  Counterpart& counterpart = job.communicators().find(comm);
  if (!counterpart.communicator) {
    int ranks = 0;
    check(PMPI_Comm_size(comm, &ranks));
    return Handover{job.foreign_ledger(), declined(counterpart.obstacle), 0, ranks};
  }
  coll::Communicator& communicator = *counterpart.communicator;
  const Translation<Kind> translation(job, communicator, arguments);
  const auto hand_over = [&](const profile::Label& label) {
    return Handover{communicator.ledger(), label, translation.collective().bytes,
                    communicator.size()};
  };
  if (translation.obstacle() != nullptr) return hand_over(declined(translation.obstacle()));
  const coll::Choice choice = communicator.run(translation.collective());
  if (choice.kind() == Algorithm::Kind::mpi) return hand_over(choice.label());
  return {};
}

// The program's error handler may throw or jump, so it is never called from inside the try block.
template <Op Kind>
int run_blocking(MPI_Comm comm, const Arguments& arguments, auto call_mpi) {
  Job* const job = Job::current();
  if (job == nullptr || comm == MPI_COMM_NULL) return call_mpi();
  Handover handover;
  Failure failure;
  try {
    const std::optional<Handover> outcome = attempt<Kind>(*job, comm, arguments);
    if (!outcome) return MPI_SUCCESS;
    handover = *outcome;
  } catch (...) {
    failure = Failure::current();
  }
  if (failure.code != MPI_SUCCESS) return failure.raise(comm);
  if (handover.ledger == nullptr) return call_mpi();
  const Clock::time_point began = Clock::now();
  const int code = call_mpi();
  handover.ledger->record(handover.label, handover.bytes, handover.ranks, Clock::now() - began);
  return code;
}

}  // namespace copse::pmpi
