#include "pmpi/request_timer.hpp"

#include <algorithm>
#include <utility>

namespace copse::pmpi {

void RequestTimer::add(MPI_Request handle, std::shared_ptr<observe::RequestRecord> record) {
  const std::scoped_lock lock(mutex_);
  records_[handle] = std::move(record);
  has_records_.store(true, std::memory_order_relaxed);
}

void RequestTimer::remove(MPI_Request handle) {
  const std::scoped_lock lock(mutex_);
  erase(handle);
}

void RequestTimer::erase(MPI_Request handle) {
  records_.erase(handle);
  has_records_.store(!records_.empty(), std::memory_order_relaxed);
}

std::vector<RequestTimer::Found> RequestTimer::find(std::span<MPI_Request> handles) {
  std::vector<Found> found;
  if (!has_records()) return found;
  const std::scoped_lock lock(mutex_);
  for (const MPI_Request& handle : handles) {
    if (const auto known = records_.find(handle); known != records_.end())
      found.push_back({&handle, handle, known->second});
  }
  return found;
}

void RequestTimer::count_starts(std::span<MPI_Request> handles, Requests& requests,
                                Clock::time_point began) {
  const Clock::duration time = QuickClock::now() - began;
  const std::vector<Found> found = find(handles);
  for (const auto& [place, handle, record] : found) {
    if (!record->is_persistent()) continue;
    std::optional<profile::Label> label;
    if (const MpiRequest* const own = requests.find(handle)) label = own->persistent->label();
    record->count_start(label, began, time / std::ssize(found));
    began += time / std::ssize(found);
  }
}

void RequestTimer::Wait::begin(RequestTimer& timer, std::span<MPI_Request> handles) {
  timer_ = &timer;
  found_ = timer.find(handles);
  if (found_.empty()) return;
  handle_count_ = handles.size() - std::ranges::count(handles, MPI_REQUEST_NULL);
  for (const Found& entry : found_) entry.record->begin_waiting();
  began_ = QuickClock::now();
}

// Among other requests, copse's own has held the program up only until it finished. When the MPI's
// did is unknown.
Clock::duration RequestTimer::Wait::share_of(const Found& entry, Clock::duration whole) const {
  if (found_.size() == handle_count_ || entry.record->is_run_by_mpi()) return whole / handle_count_;
  return own_time_ / found_.size();
}

// A finished request's handle may already have been given to another thread.
RequestTimer::Wait::~Wait() {
  if (found_.empty()) return;
  const Clock::duration whole = QuickClock::now() - began_;
  guarded([&] {
    for (Clock::time_point from = began_; const Found& entry : found_) {
      const auto& [place, handle, record] = entry;
      const Clock::duration share = share_of(entry, whole);
      record->end_waiting(std::exchange(from, from + share), share);
      if (*place != MPI_REQUEST_NULL) continue;
      const std::scoped_lock lock(timer_->mutex_);
      const auto known = timer_->records_.find(handle);
      if (known != timer_->records_.end() && known->second == record) timer_->erase(handle);
    }
  });
}

}  // namespace copse::pmpi
