// How the MPI itself completes a request of copse's, for a library that waits through PMPI. The MPI
// calls back as far as its interface allows (abi.hpp), and copse then completes the generalized
// request.
#include <span>

#include "pmpi/abi.hpp"
#include "pmpi/inside_copse.hpp"
#include "pmpi/requests.hpp"

namespace copse::pmpi {
namespace {

MpiRequest& request_of(void* state) { return *static_cast<MpiRequest*>(state); }

}  // namespace

// Not before the first request, since the MPI calls the hook in each of its polls.
void Requests::add_hook() {
  if (!has_hook_.exchange(true, std::memory_order_relaxed)) Abi::add_progress_hook(on_progress);
}

MpiRequest& Requests::make_generalized() {
  add_hook();
  static constexpr RequestCallbacks callbacks{
      .query =
          [](void* state, MPI_Status* status) {
            const MpiRequest& request = request_of(state);
            request.owner.set_empty(status);
            if (request.failure && status != MPI_STATUS_IGNORE)
              status->MPI_ERROR = request.failure.code;
            return request.failure.code;
          },
      .free =
          [](void* state) {
            return guarded([&] { request_of(state).owner.forget(request_of(state)); }).code;
          },
      .poll =
          [](void* state, MPI_Status*) {
            MpiRequest& request = request_of(state);
            return guarded([&] {
                     if (request.owner.progress_.test(request)) request.owner.hand_to_mpi(request);
                   })
                .code;
          },
      .wait =
          [](int count, void** states, double, MPI_Status*) {
            const auto wait_for_each = [&] {
              for (void* const state : std::span(states, count)) {
                MpiRequest& request = request_of(state);
                request.owner.progress_.wait(request);
                request.owner.hand_to_mpi(request);
              }
            };
            return guarded(wait_for_each).code;
          }};
  auto made = std::make_unique<MpiRequest>(*this);
  MpiRequest& request = *made;
  check(Abi::start_request(callbacks, &request, &request.handle));
  const std::scoped_lock lock(mutex_);
  by_handle_[request.handle] = std::move(made);
  return request;
}

// Of an inactive request, which the MPI's callback then destroys.
void Requests::free_generalized(MpiRequest& request) {
  MPI_Request handle = request.handle;
  PMPI_Grequest_complete(handle);
  PMPI_Request_free(&handle);
}

// The caller holds the lock, and must then complete the handle. The request may be gone after that.
MPI_Request Requests::mark_handed_to_mpi(MpiRequest& request) {
  request.state = MpiRequest::State::handed_to_mpi;
  untold_.remove(request);
  if (request.is_complete()) request.failure = outcome_of(request).failure;
  return request.handle;
}

void Requests::hand_to_mpi(MpiRequest& request) {
  std::unique_lock lock(mutex_);
  if (request.state != MpiRequest::State::active) return;
  const MPI_Request handle = mark_handed_to_mpi(request);
  lock.unlock();
  check(PMPI_Grequest_complete(handle));
}

// If the oldest is not complete, it goes to the end of the list.
bool Requests::hand_oldest_to_mpi() {
  std::unique_lock lock(mutex_);
  MpiRequest* const oldest = untold_.front();
  if (oldest == nullptr) return false;
  if (!oldest->is_complete()) {
    untold_.remove(*oldest);
    untold_.push_back(*oldest);
    return false;
  }
  const MPI_Request handle = mark_handed_to_mpi(*oldest);
  lock.unlock();
  check(PMPI_Grequest_complete(handle));
  return true;
}

// The MPI has freed the handle.
void Requests::forget(MpiRequest& request) {
  PooledVector<std::unique_ptr<MpiRequest>> ended;  // destroyed outside the lock
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<MpiRequest> owned = std::move(by_handle_.extract(request.handle).mapped());
  if (request.state == MpiRequest::State::active) untold_.remove(request);
  const bool is_started = request.state != MpiRequest::State::inactive;
  if (is_started) add_to(active_count_, -1);
  for (std::unique_ptr<MpiRequest>& orphan : orphans_) {
    if (orphan->is_complete()) ended.push_back(std::move(orphan));
  }
  std::erase(orphans_, nullptr);
  is_started && !request.is_complete() ? orphans_.push_back(std::move(owned))
                                       : ended.push_back(std::move(owned));
}

// The hook cannot know which request the MPI is waiting for, so it looks at each in turn.
int Requests::on_progress() {
  Requests* const requests = instance_;
  if (requests == nullptr || !requests->has_active() || InsideCopse::is_true()) return 0;
  const InsideCopse inside;
  guarded([&] {
    requests->progress_.take_turn();
    while (requests->hand_oldest_to_mpi()) {
    }
  });
  return 0;
}

}  // namespace copse::pmpi
