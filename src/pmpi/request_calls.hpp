// The calls that start, complete and free requests. Each leaves the work to the MPI's own, but for
// copse's persistent collectives.
#pragma once

#include <mpi.h>

#include <optional>
#include <span>
#include <vector>

#include "pmpi/arguments.hpp"
#include "pmpi/job.hpp"

namespace copse::pmpi {

// Empty where the MPI is going to refuse the arguments.
template <class Handle>
std::span<Handle> handles_of(int count, Handle* handles) {
  return count > 0 && handles != nullptr ? std::span(handles, count) : std::span<Handle>();
}

// The results of a call that can complete several requests.
struct Statuses {
  MPI_Status* first;
  const int* count;
  const int* are_done = nullptr;  // MPI_Testall's flag
};

// Any Wait or Test.
int complete(std::span<MPI_Request> handles, auto call_mpi, std::optional<Statuses> statuses = {}) {
  Job* const job = Job::current();
  if (job == nullptr || (!job->requests().exist() && job->pendings() == nullptr)) return call_mpi();
  Failure failure;
  int code = MPI_SUCCESS;
  {
    const Requests::Watch watch;
    Pendings::Completion completion;
    Persistents::Substitution substitution;
    failure = guarded([&] {
      if (job->pendings() != nullptr) completion.begin(*job->pendings(), handles);
      substitution.apply(job->persistents(), handles);
      completion.time_ends(job->requests());
    });
    if (!failure) code = call_mpi();
  }
  if (failure) return failure.raise(MPI_COMM_SELF);
  // MPICH looks at finished requests even where it completes none, and will do so again.
  if (code == MPI_SUCCESS && statuses && statuses->are_done != nullptr && *statuses->are_done == 0)
    Requests::Watch::forget();
  const std::optional<int> ours = Requests::Watch::report();
  if (!ours || !statuses) return ours.value_or(code);
  if (statuses->first != MPI_STATUSES_IGNORE) {
    Requests::Watch::fill_in_errors(handles_of(*statuses->count, statuses->first),
                                    code != MPI_SUCCESS);
  }
  return MPI_ERR_IN_STATUS;
}

// MPI_Request_get_status and its kin, in which MPICH 4.0 polls no generalized request. The
// program's array may be constant, so `call_mpi` is told which to use.
int inspect(int count, const MPI_Request* given, auto call_mpi) {
  Job* const job = Job::current();
  const std::span<const MPI_Request> handles = handles_of(count, given);
  if (job == nullptr || !job->requests().exist() || handles.empty()) return call_mpi(given);
  std::vector<MPI_Request> copies;
  const Failure failure = guarded([&] {
    copies.assign(handles.begin(), handles.end());
    job->requests().poll();
  });
  if (failure) return failure.raise(MPI_COMM_SELF);
  return complete(copies, [&] { return call_mpi(copies.data()); });
}

// `call_mpi` starts each run of the MPI's own, given its length and its first.
int start_each(int count, MPI_Request* handles, auto call_mpi) {
  Job* const job = Job::current();
  if (job == nullptr || handles_of(count, handles).empty()) return call_mpi(count, handles);
  const Clock::time_point began =
      job->pendings() != nullptr ? QuickClock::now() : Clock::time_point();
  int first = 0;
  for (int i = 0; i < count; ++i) {
    const auto entry = job->persistents().find(handles[i]);
    if (!entry) continue;
    const int code = i > first ? call_mpi(i - first, handles + first) : MPI_SUCCESS;
    if (code != MPI_SUCCESS) return code;
    first = i + 1;
    if (const Failure failure = guarded([&] { job->persistents().start(entry); })) {
      return failure.raise(entry->counterpart->handle());
    }
  }
  const int code = first < count ? call_mpi(count - first, handles + first) : MPI_SUCCESS;
  if (code == MPI_SUCCESS && job->pendings() != nullptr)
    guarded([&] {
      job->pendings()->count_starts(handles_of(count, handles), job->persistents(), began);
    });
  return code;
}

int release(const MPI_Request* handle, auto call_mpi) {
  Job* const job = Job::current();
  if (job == nullptr || handle == nullptr) return call_mpi();
  if (const auto entry = job->persistents().find(*handle)) {
    const Failure failure = guarded([&] { job->persistents().remove(*handle, *entry); });
    if (failure) return failure.raise(entry->counterpart->handle());
  }
  if (job->pendings() != nullptr) job->pendings()->remove(*handle);
  return call_mpi();
}

// The entry points for C.

inline int start(int (*next)(MPI_Request*), MPI_Request* handle) {
  return start_each(1, handle, [=](int, MPI_Request*) { return next(handle); });
}

inline int start_all(int (*next)(int, MPI_Request*), int count, MPI_Request* handles) {
  return start_each(count, handles, next);
}

inline int free_request(int (*next)(MPI_Request*), MPI_Request* handle) {
  return release(handle, [=] { return next(handle); });
}

inline int wait_all(int (*next)(int, MPI_Request*, MPI_Status*), int count, MPI_Request* handles,
                    MPI_Status* statuses) {
  return complete(handles_of(count, handles), [=] { return next(count, handles, statuses); },
                  {{statuses, &count}});
}

inline int test_all(int (*next)(int, MPI_Request*, int*, MPI_Status*), int count,
                    MPI_Request* handles, int* flag, MPI_Status* statuses) {
  return complete(handles_of(count, handles), [=] { return next(count, handles, flag, statuses); },
                  {{statuses, &count, flag}});
}

inline int complete_some(int (*next)(int, MPI_Request*, int*, int*, MPI_Status*), int count,
                         MPI_Request* handles, int* completed, int* indices, MPI_Status* statuses) {
  return complete(handles_of(count, handles),
                  [=] { return next(count, handles, completed, indices, statuses); },
                  {{statuses, completed}});
}

// `Results` follow the requests: flags, indices and statuses.
template <class... Results>
struct Completions {
  static int complete(int (*next)(MPI_Request*, Results...), MPI_Request* handle,
                      Results... results) {
    return pmpi::complete(handles_of(1, handle), [=] { return next(handle, results...); });
  }

  static int complete_many(int (*next)(int, MPI_Request*, Results...), int count,
                           MPI_Request* handles, Results... results) {
    return pmpi::complete(handles_of(count, handles),
                          [=] { return next(count, handles, results...); });
  }

  static int inspect(int (*next)(MPI_Request, Results...), MPI_Request handle, Results... results) {
    return pmpi::inspect(1, &handle,
                         [=](const MPI_Request* used) { return next(*used, results...); });
  }

  static int inspect_many(int (*next)(int, const MPI_Request*, Results...), int count,
                          const MPI_Request* handles, Results... results) {
    return pmpi::inspect(count, handles,
                         [=](const MPI_Request* used) { return next(count, used, results...); });
  }
};

using OneResult = Completions<Address>;
using TwoResults = Completions<Address, Address>;
using ThreeResults = Completions<Address, Address, Address>;

}  // namespace copse::pmpi
