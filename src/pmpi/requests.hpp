#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/intrusive_list.hpp"
#include "base/pool.hpp"
#include "base/spin_lock.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/errors.hpp"
#include "runtime/persistent.hpp"

namespace copse::pmpi {

class Requests;

// All that a call's description points to. The program may free its datatypes meanwhile.
struct KeptArguments : Pooled {
  virtual ~KeptArguments() = default;
};

// What an MPI_Request stands for if copse runs its collective.
// NOLINTNEXTLINE(misc-multiple-inheritance): the other bases are a list's hook and an allocator
struct MpiRequest final : runtime::Request, ListNode, Pooled {
  enum class State : std::uint8_t {
    inactive,
    active,
    handed_to_mpi,  // it is complete, and the MPI has been told so
  };

  explicit MpiRequest(Requests& table) : owner(table) {}

  Requests& owner;
  MPI_Request handle = MPI_REQUEST_NULL;
  State state = State::inactive;
  Failure failure;  // for the MPI to report
  // Each may point into those before it.
  Communicator::Pointer communicator;
  std::unique_ptr<KeptArguments> arguments;         // null for a plain call
  std::unique_ptr<runtime::Persistent> persistent;  // null for a nonblocking call
};

// How a request has ended.
struct RequestOutcome {
  Failure failure;
  MPI_Comm comm = MPI_COMM_NULL;  // whose error handler is to hear of that
};

// copse's requests, by their handles. Thread-safe as far as the MPI is, and there is at most one.
//
// The handle of a nonblocking call is a generalized request. copse's Wait and Test complete the
// call without telling the MPI, and keep the handle for the next one. Only if a library waits
// through PMPI is the MPI told, and it then frees the handle (requests_pmpi.cpp). The handle of a
// persistent call is a persistent receive that is never started.
class Requests : Immovable {
 public:
  // `own_comm` is one of copse's own.
  Requests(runtime::ProgressEngine& progress, const Communicator& world, MPI_Comm own_comm,
           bool has_threads);
  ~Requests();

  // Several threads may have requests from now on.
  void expect_threads() { mutex_.require(); }

  runtime::ProgressEngine& progress() const { return progress_; }

  // Both are hints for other threads, but a thread sees the requests that it has been handed.
  bool has_active() const { return active_count_.load(std::memory_order_relaxed) > 0; }
  bool has_persistent() const { return persistent_count_.load(std::memory_order_relaxed) > 0; }
  // Whether the MPI or the progress engine may still use a request.
  bool are_in_use() const { return has_active() || !orphans_.empty(); }

  // Null for a handle of the MPI's own. The second is null for an inactive request too.
  MpiRequest* find(MPI_Request handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    return found != by_handle_.end() ? found->second.get() : nullptr;
  }
  MpiRequest* find_active(MPI_Request handle) {
    const std::scoped_lock lock(mutex_);
    const auto found = by_handle_.find(handle);
    return found != by_handle_.end() && found->second->state != MpiRequest::State::inactive
               ? found->second.get()
               : nullptr;
  }

  // A nonblocking call. `begin` gets a request, and is true if it has started that. If so, `handle`
  // is set.
  bool start(Communicator& communicator, MPI_Request& handle, auto begin) {
    std::unique_ptr<MpiRequest, GiveBack> spare(&take_spare());
    if (!begin(*spare)) return false;
    activate(*spare.release(), communicator, handle);
    return true;
  }

  // A persistent call, which is set up already. Returns its handle.
  MPI_Request add(Communicator& communicator, std::unique_ptr<KeptArguments> arguments,
                  std::unique_ptr<runtime::Persistent> persistent);
  // Throws if the persistent request is active.
  void restart(MpiRequest& request);

  // The first leaves a complete request as it is. The second ends it, as a Wait does, and sets a
  // nonblocking call's handle to null.
  static RequestOutcome outcome_of(const MpiRequest& request) {
    return request.error()
               ? RequestOutcome{Failure::of(*request.error()), handle_of(*request.communicator)}
               : RequestOutcome();
  }
  RequestOutcome release(MpiRequest& request, MPI_Request& handle);
  void set_empty(MPI_Status* status) const {
    if (status != MPI_STATUS_IGNORE && status != nullptr) *status = empty_status_;
  }

  // Before the MPI frees the handle. Throws if the request is persistent and active.
  void remove(MpiRequest& request);

 private:
  // A program without MPI_THREAD_MULTIPLE needs no lock.
  class Mutex {
   public:
    explicit Mutex(bool is_needed) : is_needed_(is_needed) {}
    // A thread that is inside now just releases a free lock. No other can have a request so soon.
    void require() { is_needed_.store(true, std::memory_order_relaxed); }
    void lock() {
      if (is_needed_.load(std::memory_order_relaxed)) lock_.lock();
    }
    void unlock() {
      if (is_needed_.load(std::memory_order_relaxed)) lock_.unlock();
    }

   private:
    std::atomic<bool> is_needed_;
    SpinLock lock_;
  };

  struct GiveBack {
    void operator()(MpiRequest* request) const { request->owner.give_back(*request); }
  };

  MpiRequest& take_spare();
  void give_back(MpiRequest& request);
  void activate(MpiRequest& request, Communicator& communicator, MPI_Request& handle);
  static void add_to(std::atomic<int>& count, int change) {
    count.store(count.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }

  // In requests_pmpi.cpp.
  void add_hook();
  MpiRequest& make_generalized();
  static void free_generalized(MpiRequest& request);
  MPI_Request mark_handed_to_mpi(MpiRequest& request);
  void hand_to_mpi(MpiRequest& request);
  bool hand_oldest_to_mpi();
  void forget(MpiRequest& request);
  static int on_progress();

  static inline Requests* instance_ = nullptr;

  runtime::ProgressEngine& progress_;
  const Communicator& world_;
  MPI_Comm own_comm_;
  MPI_Status empty_status_{};
  std::atomic<bool> has_hook_{false};  // orders nothing
  Mutex mutex_;  // guards the rest and the requests' states. It is never held in a call to the MPI
  std::atomic<int> active_count_{0};
  std::atomic<int> persistent_count_{0};
  PooledMap<MPI_Request, std::unique_ptr<MpiRequest>> by_handle_;
  std::vector<MpiRequest*> spare_;
  IntrusiveList<MpiRequest> untold_;  // the active nonblocking calls that the MPI thinks unfinished
  // The requests that the program has freed before they were complete.
  std::vector<std::unique_ptr<MpiRequest>> orphans_;
};

}  // namespace copse::pmpi
