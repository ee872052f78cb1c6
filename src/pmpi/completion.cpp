#include "pmpi/completion.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace copse::pmpi {
namespace {

MPI_Status* status_at(MPI_Status* statuses, int position) {
  return statuses != MPI_STATUSES_IGNORE && statuses != nullptr ? statuses + position : nullptr;
}

// Any other code means that the MPI has refused the arguments.
bool has_results(int code) { return code == MPI_SUCCESS || code == MPI_ERR_IN_STATUS; }

}  // namespace

void Completion::begin(std::span<MPI_Request> handles) {
  if (timer_ != nullptr) timing_.begin(*timer_, handles);
  handles_ = handles;
  if (!requests_.has_active()) return;
  for (int position = 0; std::cmp_less(position, handles.size()); ++position) {
    MpiRequest* const request = requests_.find_active(handles[position]);
    if (request == nullptr) continue;
    own_.push_back({position, handles[position], request});
    handles[position] = MPI_REQUEST_NULL;
  }
}

Completion::~Completion() {
  for (const Own& own : own_) handles_[own.position] = own.handle;
}

void Completion::wait_for_own() {
  if (has_waited_) return;
  for (const Own& own : own_) progress().wait(*own.request);
  has_waited_ = true;
  timing_.note_own_completion();
}

bool Completion::test_own() {
  const auto is_complete = [](const Own& own) { return own.request->is_complete(); };
  const auto first_open = std::ranges::find_if_not(own_, is_complete);
  if (first_open == own_.end()) return true;
  progress().test(*first_open->request);
  return std::all_of(first_open, own_.end(), is_complete);
}

// All are tested in turn, since some move only then, as do those of MPICH's file I/O. Each is
// tested alone, because MPICH's MPI_Testall fails on its own persistent collectives.
int Completion::wait_for_all(MPI_Status* statuses) {
  PooledVector<int> open(handles_.size());
  std::iota(open.rbegin(), open.rend(), 0);
  bool has_failed = false;
  const auto has_completed = [&](int position) {
    MPI_Status* const given = status_at(statuses, position);
    const InsideCopse inside;
    int is_done = 0;
    const int code =
        PMPI_Test(&handles_[position], &is_done, given != nullptr ? given : MPI_STATUS_IGNORE);
    if (given != nullptr) given->MPI_ERROR = code;
    has_failed = has_failed || code != MPI_SUCCESS;
    return is_done != 0 || code != MPI_SUCCESS;
  };
  std::size_t next = 0;
  progress().wait_until([&] {
    if (!has_waited_ && test_own()) wait_for_own();
    while (!open.empty() && has_completed(open.back())) open.pop_back();
    if (!open.empty()) std::swap(open.back(), open[next++ % open.size()]);
    return open.empty();
  });
  wait_for_own();
  return finish_all(has_failed ? MPI_ERR_IN_STATUS : MPI_SUCCESS, statuses);
}

int Completion::finish(Own& own, MPI_Status* status) {
  if (!has_waited_) timing_.note_own_completion();
  MpiRequest& request = *std::exchange(own.request, nullptr);
  const RequestOutcome outcome = mode_ == Mode::release ? requests_.release(request, own.handle)
                                                        : Requests::outcome_of(request);
  if (!first_failure_.failure) first_failure_ = outcome;
  requests_.set_empty(status);
  return outcome.failure.code;
}

bool Completion::finish_any(int* index, MPI_Status* status) {
  const auto complete =
      std::ranges::find_if(own_, [](const Own& own) { return own.request->is_complete(); });
  if (complete == own_.end()) return false;
  *index = complete->position;
  finish(*complete, status);
  return true;
}

// The MPI fills in MPI_ERROR only if it has seen an error itself.
int Completion::finish_all(int code, MPI_Status* statuses) {
  if (!has_results(code)) return code;
  const bool has_failed =
      std::ranges::any_of(own_, [](const Own& own) { return own.request->error().has_value(); });
  if (has_failed && code == MPI_SUCCESS && status_at(statuses, 0) != nullptr) {
    for (MPI_Status& status : std::span(statuses, handles_.size())) status.MPI_ERROR = MPI_SUCCESS;
  }
  for (Own& own : own_) {
    MPI_Status* const status = status_at(statuses, own.position);
    const int own_code = finish(own, status);
    if (status != nullptr) status->MPI_ERROR = own_code;
  }
  return has_failed ? MPI_ERR_IN_STATUS : code;
}

int Completion::finish_some(int code, int* count, int* indices, MPI_Status* statuses) {
  if (!has_results(code) || own_.empty()) return code;
  const int mpis_count = *count = std::max(*count, 0);  // MPI_UNDEFINED if it had no active request
  for (Own& own : own_) {
    if (!own.request->is_complete()) continue;
    MPI_Status* const status = status_at(statuses, *count);
    const int own_code = finish(own, status);
    if (status != nullptr) status->MPI_ERROR = own_code;
    indices[(*count)++] = own.position;
  }
  if (!first_failure_.failure) return code;
  if (code == MPI_SUCCESS && status_at(statuses, 0) != nullptr) {
    for (MPI_Status& status : std::span(statuses, mpis_count)) status.MPI_ERROR = MPI_SUCCESS;
  }
  return MPI_ERR_IN_STATUS;
}

}  // namespace copse::pmpi
