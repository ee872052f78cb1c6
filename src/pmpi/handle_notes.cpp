#include "pmpi/handle_notes.hpp"

#include <utility>

namespace copse::pmpi {
namespace {

// Only an MPI that never reuses a handle gets this far.
constexpr std::size_t most_request_notes = 1 << 18;

}  // namespace

void HandleNotes::add(MPI_Request handle, const Request& note) {
  const std::scoped_lock lock(mutex_);
  if (requests_.size() == most_request_notes) requests_.clear();
  requests_.insert_or_assign(handle, note);
}

void HandleNotes::remove(MPI_Request handle) {
  const std::scoped_lock lock(mutex_);
  requests_.erase(handle);
}

void HandleNotes::add_window(MPI_Win window, std::shared_ptr<const coll::Group> group) {
  const std::scoped_lock lock(mutex_);
  windows_.insert_or_assign(window, std::move(group));
}

void HandleNotes::remove_window(MPI_Win window) {
  const std::scoped_lock lock(mutex_);
  windows_.erase(window);
}

int HandleNotes::job_rank(MPI_Win window, int rank) {
  const std::scoped_lock lock(mutex_);
  const auto found = windows_.find(window);
  const bool is_known = found != windows_.end() && rank >= 0 && rank < found->second->size();
  return is_known ? found->second->members()[rank] : observe::Envelope::unknown_rank;
}

}  // namespace copse::pmpi
