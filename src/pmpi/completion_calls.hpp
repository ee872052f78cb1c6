// MPI's Wait and Test calls. copse completes its own requests, and leaves the others to the MPI.
// The handlers here are reached only while the shim follows requests (entry_point.hpp).
#pragma once

#include <mpi.h>

#include <span>

#include "pmpi/completion.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// Runs `body` with a Completion of the handles, or only `call_mpi` for a call that lacks a place
// for its results, which the MPI will refuse.
int complete(int count, MPI_Request* handles, bool has_places, auto call_mpi, auto body,
             Completion::Mode mode = Completion::Mode::release) {
  if (count <= 0 || handles == nullptr || !has_places) return call_mpi();
  Shim* const shim = Shim::current();
  RequestOutcome outcome{.comm = MPI_COMM_SELF};
  int code = MPI_SUCCESS;
  {
    Completion completion(shim->requests(), shim->request_timer(), mode);
    outcome.failure = guarded([&] { completion.begin(std::span(handles, count)); });
    if (!outcome.failure) {
      code = body(completion);
      outcome = completion.first_failure();
    }
  }
  if (!outcome.failure) return code;
  outcome.failure.raise(outcome.comm);
  return code != MPI_SUCCESS ? code : outcome.failure.code;
}

// Waits for requests of the MPI's: by `test` while copse has requests to move, and then by
// blocking.
int wait_in_mpi(auto next, const Completion& completion, auto test, auto call_mpi) {
  const std::optional<int> code =
      next.is_mpis_own ? poll_mpi(completion.progress(), test) : std::nullopt;
  return code ? *code : call_mpi();
}

// Each of these two joins copse's part of a Test and the MPI's, which `test_others` runs.

int test_any_given(Completion& completion, int* index, int* flag, MPI_Status* status,
                   auto test_others) {
  *index = MPI_UNDEFINED;
  *flag = completion.finish_any(index, status) ? 1 : 0;
  if (*flag != 0 || completion.has_only_own()) return MPI_SUCCESS;
  const int code = test_others();
  if (*index < 0 && completion.has_own()) *flag = 0;  // the MPI has had no active request
  return code;
}

int test_some_given(Completion& completion, int* count, int* indices, MPI_Status* statuses,
                    auto test_others) {
  *count = 0;
  return completion.finish_some(completion.has_only_own() ? MPI_SUCCESS : test_others(), count,
                                indices, statuses);
}

// The entry points.

// The commonest case comes first: one request of copse's, which nothing observes.
int wait(auto next, MPI_Request* handle, MPI_Status* status) {
  Shim* const shim = Shim::current();
  Requests& requests = shim->requests();
  const bool is_simple = handle != nullptr && shim->request_timer() == nullptr;
  if (MpiRequest* const own = is_simple ? requests.find_active(*handle) : nullptr) {
    requests.progress().wait(*own);
    const auto [failure, comm] = requests.release(*own, *handle);
    requests.set_empty(status);
    return failure ? failure.raise(comm) : MPI_SUCCESS;
  }
  const auto call_mpi = [&] { return next(handle, status); };
  return complete(1, handle, true, call_mpi, [&](Completion& completion) -> int {
    completion.wait_for_own();
    if (int index = 0; completion.finish_any(&index, status)) return MPI_SUCCESS;
    return wait_in_mpi(
        next, completion, [&](int* flag) { return PMPI_Test(handle, flag, status); }, call_mpi);
  });
}

int wait_all(auto next, int count, MPI_Request* handles, MPI_Status* statuses) {
  const auto call_mpi = [&] { return next(count, handles, statuses); };
  return complete(count, handles, true, call_mpi, [&](Completion& completion) {
    if (next.is_mpis_own && !completion.has_only_own() && completion.progress().has_tasks())
      return completion.wait_for_all(statuses);
    completion.wait_for_own();
    return completion.finish_all(completion.has_only_own() ? MPI_SUCCESS : call_mpi(), statuses);
  });
}

int wait_any(auto next, int count, MPI_Request* handles, int* index, MPI_Status* status) {
  const auto call_mpi = [&] { return next(count, handles, index, status); };
  return complete(count, handles, index != nullptr, call_mpi, [&](Completion& completion) {
    const auto test = [&](int* flag) {
      return test_any_given(completion, index, flag, status,
                            [&] { return PMPI_Testany(count, handles, index, flag, status); });
    };
    return completion.has_own() ? poll_mpi(completion.progress(), test, true).value_or(MPI_SUCCESS)
                                : wait_in_mpi(next, completion, test, call_mpi);
  });
}

int wait_some(auto next, int count, MPI_Request* handles, int* done, int* indices,
              MPI_Status* statuses) {
  const auto call_mpi = [&] { return next(count, handles, done, indices, statuses); };
  const auto test_others = [&] { return PMPI_Testsome(count, handles, done, indices, statuses); };
  return complete(
      count, handles, done != nullptr && indices != nullptr, call_mpi, [&](Completion& completion) {
        const auto test = [&](int* flag) {
          const int code = test_some_given(completion, done, indices, statuses, test_others);
          *flag = *done != 0 ? 1 : 0;
          return code;
        };
        return completion.has_own()
                   ? poll_mpi(completion.progress(), test, true).value_or(MPI_SUCCESS)
                   : wait_in_mpi(next, completion, test, call_mpi);
      });
}

int test_one(MPI_Request* handle, int* flag, MPI_Status* status, auto call_mpi,
             Completion::Mode mode) {
  const auto body = [&](Completion& completion) -> int {
    if (!completion.has_own()) return call_mpi();
    int index = 0;
    *flag = completion.test_own() && completion.finish_any(&index, status) ? 1 : 0;
    return MPI_SUCCESS;
  };
  return complete(1, handle, flag != nullptr, call_mpi, body, mode);
}

int test(auto next, MPI_Request* handle, int* flag, MPI_Status* status) {
  return test_one(
      handle, flag, status, [&] { return next(handle, flag, status); }, Completion::Mode::release);
}

int test_all(auto next, int count, MPI_Request* handles, int* flag, MPI_Status* statuses,
             Completion::Mode mode = Completion::Mode::release) {
  const auto call_mpi = [&] { return next(count, handles, flag, statuses); };
  const auto body = [&](Completion& completion) {
    *flag = completion.test_own() ? 1 : 0;
    if (completion.has_only_own())
      return *flag != 0 ? completion.finish_all(MPI_SUCCESS, statuses) : MPI_SUCCESS;
    if (*flag == 0) return poll_requests(std::span(handles, count));
    const int code = call_mpi();
    return *flag != 0 || code != MPI_SUCCESS ? completion.finish_all(code, statuses) : code;
  };
  return complete(count, handles, flag != nullptr, call_mpi, body, mode);
}

int test_any(auto next, int count, MPI_Request* handles, int* index, int* flag, MPI_Status* status,
             Completion::Mode mode = Completion::Mode::release) {
  const auto call_mpi = [&] { return next(count, handles, index, flag, status); };
  const auto body = [&](Completion& completion) {
    completion.test_own();
    return test_any_given(completion, index, flag, status, call_mpi);
  };
  return complete(count, handles, index != nullptr && flag != nullptr, call_mpi, body, mode);
}

int test_some(auto next, int count, MPI_Request* handles, int* done, int* indices,
              MPI_Status* statuses, Completion::Mode mode = Completion::Mode::release) {
  const auto call_mpi = [&] { return next(count, handles, done, indices, statuses); };
  const auto body = [&](Completion& completion) {
    completion.test_own();
    return test_some_given(completion, done, indices, statuses, call_mpi);
  };
  return complete(count, handles, done != nullptr && indices != nullptr, call_mpi, body, mode);
}

// MPI_Request_get_status and its kin.

int inspect(auto next, MPI_Request handle, int* flag, MPI_Status* status) {
  return test_one(
      &handle, flag, status, [&] { return next(handle, flag, status); }, Completion::Mode::keep);
}

// The program's array may be constant, so `test` gets a copy.
int inspect_copy(int count, const MPI_Request* given, auto test) {
  if (count <= 0 || given == nullptr) return test(const_cast<MPI_Request*>(given));
  PooledVector<MPI_Request> copy;
  const Failure failure = guarded([&] { copy.assign(given, given + count); });
  return failure ? failure.raise(MPI_COMM_SELF) : test(copy.data());
}

int inspect_all(auto next, int count, const MPI_Request* given, auto... results) {
  return inspect_copy(count, given, [&](MPI_Request* copy) {
    return test_all(next, count, copy, results..., Completion::Mode::keep);
  });
}

int inspect_any(auto next, int count, const MPI_Request* given, auto... results) {
  return inspect_copy(count, given, [&](MPI_Request* copy) {
    return test_any(next, count, copy, results..., Completion::Mode::keep);
  });
}

int inspect_some(auto next, int count, const MPI_Request* given, auto... results) {
  return inspect_copy(count, given, [&](MPI_Request* copy) {
    return test_some(next, count, copy, results..., Completion::Mode::keep);
  });
}

}  // namespace copse::pmpi
