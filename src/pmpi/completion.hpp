#pragma once

#include <mpi.h>

#include <optional>
#include <span>

#include "base/pool.hpp"
#include "pmpi/inside_copse.hpp"
#include "pmpi/request_timer.hpp"
#include "pmpi/requests.hpp"

namespace copse::pmpi {

// Calls `test` between turns for copse's requests, for as long as there are any or `is_bound`.
// `test` is one of the MPI's Test calls, and gets the place for its flag. Returns its code once it
// has succeeded or failed, and otherwise nothing, and the caller may then block in the MPI.
std::optional<int> poll_mpi(runtime::ProgressEngine& progress, auto test, bool is_bound = false) {
  std::optional<int> result;
  progress.wait_until([&] {
    if (!is_bound && !progress.has_tasks()) return true;
    const InsideCopse inside;
    int is_done = 0;
    if (const int code = test(&is_done); code != MPI_SUCCESS || is_done != 0) result = code;
    return result.has_value();
  });
  return result;
}

// MPI_Wait for a request of the MPI's, which gives copse's tasks their turns meanwhile.
inline int wait_polling(runtime::ProgressEngine& progress, MPI_Request& handle,
                        MPI_Status* status) {
  const auto code = poll_mpi(progress, [&](int* flag) { return PMPI_Test(&handle, flag, status); });
  return code ? *code : PMPI_Wait(&handle, status);
}

// copse's part in one Wait or Test on an array of requests. While it lasts, copse's active requests
// are null in the array, so the MPI can be asked about the others.
class Completion : Immovable {
 public:
  // MPI_Request_get_status and its kin keep a request that is complete.
  enum class Mode : std::uint8_t { release, keep };

  // `timer` may be null.
  Completion(Requests& requests, RequestTimer* timer, Mode mode)
      : requests_(requests), timer_(timer), mode_(mode) {}
  ~Completion();

  void begin(std::span<MPI_Request> handles);

  runtime::ProgressEngine& progress() const { return requests_.progress(); }
  bool has_own() const { return !own_.empty(); }
  bool has_only_own() const { return own_.size() == handles_.size(); }

  void wait_for_own();
  // Gives copse's requests a turn unless all are complete. True if all are.
  bool test_own();

  // MPI_Waitall, by polling both copse's requests and the MPI's.
  int wait_for_all(MPI_Status* statuses);

  // These add copse's results to those of the MPI's call, whose `code` they get, and return the
  // call's code. The first needs all of copse's requests to be complete.
  int finish_all(int code, MPI_Status* statuses);
  int finish_some(int code, int* count, int* indices, MPI_Status* statuses);
  // False if none of copse's requests is complete.
  bool finish_any(int* index, MPI_Status* status);

  // Of the first request that has failed, for its error handler.
  const RequestOutcome& first_failure() const { return first_failure_; }

 private:
  struct Own {
    int position;
    MPI_Request handle;
    MpiRequest* request;  // null once it has been finished
  };

  // Returns the request's error code.
  int finish(Own& own, MPI_Status* status);

  Requests& requests_;
  RequestTimer* timer_;
  Mode mode_;
  RequestTimer::Wait timing_;
  std::span<MPI_Request> handles_;
  PooledVector<Own> own_;
  bool has_waited_ = false;
  RequestOutcome first_failure_;
};

}  // namespace copse::pmpi
