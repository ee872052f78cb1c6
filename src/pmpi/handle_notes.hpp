#pragma once

#include <mpi.h>

#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "base/pool.hpp"
#include "base/spin_lock.hpp"
#include "coll/group.hpp"
#include "observe/thread_log.hpp"

namespace copse::pmpi {

// What the MPI's own requests and windows stand for, while calls are observed. Thread-safe.
//
// The note of a request outlasts it, since most Tests are not looked at. It is replaced when the
// MPI gives the handle out again, so there are about as many notes as there were requests at any
// one time.
class HandleNotes : Immovable {
 public:
  struct Request {
    profile::CallClass call_class{};
    std::optional<observe::Envelope> envelope{};
    std::size_t bytes_at_start = 0;  // that a persistent send moves
    bool is_void = false;            // its peer is MPI_PROC_NULL
  };

  void add(MPI_Request handle, const Request& note);
  void remove(MPI_Request handle);
  // Gives `visit` the note of each handle that is not null, or a null pointer if it has none, until
  // that returns false.
  void visit(std::span<const MPI_Request> handles, auto visit) {
    const std::scoped_lock lock(mutex_);
    for (const MPI_Request handle : handles) {
      if (handle == MPI_REQUEST_NULL) continue;
      const auto found = requests_.find(handle);
      if (!visit(found != requests_.end() ? &found->second : nullptr)) return;
    }
  }

  void add_window(MPI_Win window, std::shared_ptr<const coll::Group> group);
  void remove_window(MPI_Win window);
  // The job's number of a window's rank, or Envelope::unknown_rank.
  int job_rank(MPI_Win window, int rank);

 private:
  SpinLock mutex_;
  PooledMap<MPI_Request, Request> requests_;
  PooledMap<MPI_Win, std::shared_ptr<const coll::Group>> windows_;
};

}  // namespace copse::pmpi
