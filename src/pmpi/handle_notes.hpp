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
  };

  void add(MPI_Request handle, const Request& note);
  void remove(MPI_Request handle);
  // Visits the notes of those handles that have one, until `visit` returns false.
  void visit(std::span<const MPI_Request> handles, auto visit) {
    const std::scoped_lock lock(mutex_);
    for (const MPI_Request handle : handles) {
      const auto found = handle != MPI_REQUEST_NULL ? requests_.find(handle) : requests_.end();
      if (found != requests_.end() && !visit(found->second)) return;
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
