#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "coll/persistent.hpp"
#include "pmpi/requests.hpp"

namespace copse::pmpi {

// The program's persistent collectives. A generalized request is good for one use, so the program
// holds a request of the MPI's that is never started, and each start makes a generalized one that
// stands in for it during a Wait or a Test. Thread-safe.
class Persistents : Pinned {
 public:
  // Its requests keep it alive, and it keeps what they point to.
  struct Entry : KeptCall {
    Entry(const std::shared_ptr<const KeptCall>& translation, const coll::Collective& call)
        : KeptCall(*translation), kept(translation), persistent(counterpart->served(), call) {}

    std::shared_ptr<const KeptCall> kept;
    coll::Persistent persistent;
    MPI_Request stand_in = MPI_REQUEST_NULL;  // while it is active
  };

  explicit Persistents(Requests& requests) : requests_(requests) {}

  // Sets `handle` unless the choice is `mpi`.
  coll::Choice add(const std::shared_ptr<const KeptCall>& kept, const coll::Collective& call,
                   MPI_Request& handle);

  // Null for a handle of the MPI's own.
  std::shared_ptr<Entry> find(MPI_Request handle) {
    return is_empty_.load(std::memory_order_relaxed) ? nullptr : look_up(handle);
  }

  // Both throw if the request is active.
  void start(const std::shared_ptr<Entry>& entry);
  void remove(MPI_Request handle, const Entry& entry);

  // Puts the stand-ins into the program's array, and takes them out again.
  class Substitution : Pinned {
   public:
    Substitution() = default;
    ~Substitution();

    void apply(Persistents& persistents, std::span<MPI_Request> handles);

   private:
    struct Swap {
      MPI_Request* place;
      MPI_Request handle;
      std::shared_ptr<Entry> entry;
    };
    std::vector<Swap> swaps_;
  };

 private:
  std::shared_ptr<Entry> look_up(MPI_Request handle);

  Requests& requests_;
  // Spares the lock. A thread sees the handles that it was given.
  std::atomic<bool> is_empty_{true};
  std::mutex mutex_;  // never held during a call to the MPI
  std::unordered_map<MPI_Request, std::shared_ptr<Entry>> entries_;
};

}  // namespace copse::pmpi
