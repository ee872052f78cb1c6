#include "pmpi/pendings.hpp"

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
  for (MPI_Request& handle : handles) {
    if (const auto known = tickets_.find(handle); known != tickets_.end())
      found.push_back({&handle, handle, known->second});
  }
  return found;
}

void Pendings::count_starts(std::span<MPI_Request> handles, Persistents& persistents,
                            Clock::time_point began) {
  const Clock::duration time = QuickClock::now() - began;
  const std::vector<Pending> found = find(handles);
  for (const auto& [place, handle, ticket] : found) {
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
  for (const Pending& pending : found_) pending.ticket->begin_waiting();
  if (!found_.empty()) began_ = QuickClock::now();
}

// The MPI may already have given a finished request's handle to another thread.
Pendings::Completion::~Completion() {
  if (found_.empty()) return;
  const Clock::duration share = (QuickClock::now() - began_) / std::ssize(found_);
  guarded([&] {
    for (const auto& [place, handle, ticket] : found_) {
      ticket->end_waiting(std::exchange(began_, began_ + share), share);
      if (*place != MPI_REQUEST_NULL) continue;
      const std::scoped_lock lock(pendings_->mutex_);
      const auto known = pendings_->tickets_.find(handle);
      if (known != pendings_->tickets_.end() && known->second == ticket)
        pendings_->tickets_.erase(known);
    }
  });
}

}  // namespace copse::pmpi
