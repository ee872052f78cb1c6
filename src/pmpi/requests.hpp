#pragma once

#include <mpi.h>

#include <atomic>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>

#include "pmpi/communicators.hpp"
#include "pmpi/errors.hpp"

namespace copse::pmpi {

// All that a call points to. The program may free its communicator and datatypes meanwhile.
struct KeptCall {
  std::shared_ptr<Counterpart> counterpart;
};

// The engine's requests as generalized requests of the MPI's, which thus completes them in every
// Wait and Test, even one that copse does not see. Only the program's threads call the MPI.
// Thread-safe, and there is at most one.
class Requests : Pinned {
 public:
  explicit Requests(coll::Engine& engine);
  ~Requests();

  // Sets `handle` unless the choice is `mpi`.
  coll::Choice start(const std::shared_ptr<const KeptCall>& kept, const coll::Collective& call,
                     MPI_Request& handle);
  MPI_Request adopt(std::shared_ptr<const KeptCall> kept, std::unique_ptr<coll::Request> request);

  // Whether the program or the engine still has any. A thread sees those that it was handed.
  bool exist() const { return count_.load(std::memory_order_relaxed) > 0; }

  // Those that the MPI has not yet been told are finished.
  std::unordered_map<MPI_Request, std::shared_ptr<coll::Request>> under_way();

  // Gives them one turn, and tells the MPI of those that are finished.
  void poll();

  // The MPI would report a request's failure to MPI_COMM_WORLD. While this exists, those that it
  // completes on this thread come here instead, for their own communicator.
  class Watch : Pinned {
   public:
    Watch();
    ~Watch();

    // Tells the error handler of a failure that has come, and returns its code.
    static std::optional<int> report();
    static void forget();

    // The MPI leaves out MPI_ERROR where it has seen no error, so a failed request's status carries
    // the code in its other fields. This moves it.
    static void fill_in_errors(std::span<MPI_Status> statuses, bool mpi_has_set_them);
  };

 private:
  struct Operation;

  static void begin_in_mpi(Operation& operation);
  void poll(Operation& operation);
  void wait(Operation& operation);
  void announce_finished();
  static void announce(Operation& operation);
  static int on_query(void* operation, MPI_Status* status);
  static int on_progress();

  static inline Requests* instance_ = nullptr;

  coll::Scheduler* scheduler_ = nullptr;  // null if every call goes to the MPI
  coll::Worker* worker_ = nullptr;
  MPI_Status empty_status_{};
  std::atomic<int> count_{0};
  std::atomic<bool> has_unannounced_{false};  // only a hint that spares the lock
  std::mutex mutex_;                          // never held during a call to the MPI
  std::list<std::shared_ptr<Operation>> unannounced_;
};

}  // namespace copse::pmpi
