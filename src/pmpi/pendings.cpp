#include "pmpi/pendings.hpp"

#include <algorithm>
#include <utility>

namespace copse::pmpi {

void Pendings::add(MPI_Request handle, std::shared_ptr<observe::Ticket> ticket) {
  const std::scoped_lock lock(mutex_);
  tickets_[handle] = std::move(ticket);
}

void Pendings::remove(MPI_Request handle) {
  const std::scoped_lock lock(mutex_);
  tickets_.erase(handle);
}

std::vector<Pendings::Pending> Pendings::find(std::span<MPI_Request> handles) {
  std::vector<Pending> found;
  const std::scoped_lock lock(mutex_);
  if (tickets_.empty()) return found;
  for (const MPI_Request& handle : handles) {
    if (const auto known = tickets_.find(handle); known != tickets_.end())
      found.push_back({&handle, handle, known->second});
  }
  return found;
}

void Pendings::count_starts(std::span<MPI_Request> handles, Persistents& persistents,
                            Clock::time_point began) {
  const Clock::duration time = QuickClock::now() - began;
  const std::vector<Pending> found = find(handles);
  for (const auto& [place, handle, ticket, request] : found) {
    if (!ticket->is_persistent()) continue;
    std::optional<profile::Label> label;
    if (const auto ours = persistents.find(handle))
      label = ours->persistent.choice().label(Form::persistent);
    ticket->count_start(label, began, time / std::ssize(found));
    began += time / std::ssize(found);
  }
}

void Pendings::Completion::begin(Pendings& pendings, std::span<MPI_Request> handles) {
  pendings_ = &pendings;
  found_ = pendings.find(handles);
  if (found_.empty()) return;
  handle_count_ = handles.size() - std::ranges::count(handles, MPI_REQUEST_NULL);
  for (const Pending& pending : found_) pending.ticket->begin_waiting();
  began_ = QuickClock::now();
}

void Pendings::Completion::time_ends(Requests& requests) {
  if (!is_mixed()) return;
  auto under_way = requests.under_way();
  for (Pending& pending : found_) {
    pending.request = std::move(under_way[*pending.place]);
    if (pending.request) pending.request->time_its_end();
  }
}

// Among other requests, copse's own has held the program up only until it finished. When the MPI's
// did is unknown.
Clock::duration Pendings::Completion::share_of(const Pending& pending,
                                               Clock::duration whole) const {
  if (!is_mixed() || pending.ticket->is_run_by_mpi()) return whole / handle_count_;
  if (!pending.request) return {};
  return std::clamp(pending.request->end_time() - began_, {}, whole) / found_.size();
}

// The MPI may already have given a finished request's handle to another thread.
Pendings::Completion::~Completion() {
  if (found_.empty()) return;
  const Clock::duration whole = QuickClock::now() - began_;
  guarded([&] {
    for (Clock::time_point from = began_; const Pending& pending : found_) {
      const auto& [place, handle, ticket, request] = pending;
      const Clock::duration share = share_of(pending, whole);
      ticket->end_waiting(std::exchange(from, from + share), share);
      if (*place != MPI_REQUEST_NULL) continue;
      const std::scoped_lock lock(pendings_->mutex_);
      const auto known = pendings_->tickets_.find(handle);
      if (known != pendings_->tickets_.end() && known->second == ticket)
        pendings_->tickets_.erase(known);
    }
  });
}

}  // namespace copse::pmpi
