#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

#include "pmpi/communicators.hpp"
#include "pmpi/comparison.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/handle_notes.hpp"
#include "pmpi/host.hpp"
#include "pmpi/obstacles.hpp"
#include "pmpi/request_timer.hpp"
#include "pmpi/requests.hpp"
#include "runtime/runtime.hpp"

namespace copse::pmpi {

class Finalization;

// The tables that turn the MPI's handles into the runtime's objects. lifetime.hpp says when it
// begins and ends.
class Shim : Immovable {
 public:
  // Both are collective.
  static void begin(Host& host, const Settings& settings);
  static void end(const Finalization& finalization);

  // Null while every call belongs to the MPI.
  static Shim* current() { return current_.load(std::memory_order_acquire); }

  // Call it before the program sets an attribute. See Communicators::attach.
  static void precede_attribute(MPI_Comm comm) {
    if (Shim* const shim = current(); shim != nullptr && comm != MPI_COMM_NULL)
      shim->communicators_.attach(comm);
  }

  bool is_in_forked_child() const { return process_ != getpid(); }  // which is no rank

  // No other thread may be in the MPI during MPI_Finalize, in which MPICH takes no locks.
  void prepare_for_finalize() const {
    const p2p::Router* const router = runtime_->router();
    if (router != nullptr && router->host() != nullptr) router->host()->leave_background();
  }

  // Whether copse neither runs nor counts any such call.
  bool ignores(Op op) const { return ignored_[index(op)]; }
  bool leaves_to_mpi(Op op) const { return runtime_->selector().leaves_to_mpi(op); }
  // Whether a Wait or a Test may have anything to do for copse.
  bool follows_requests() const {
    return requests_.has_active() || (request_timer_ != nullptr && request_timer_->has_records());
  }

  bool takes_gpu_buffers() const { return settings().takes_gpu_buffers(); }
  // Whether a plain call needs no second look.
  bool has_fast_path() const { return has_fast_path_; }

  const Settings& settings() const { return runtime_->settings(); }
  Host& host() { return host_; }
  Datatypes& datatypes() { return datatypes_; }
  Communicators& communicators() { return communicators_; }
  Requests& requests() { return requests_; }
  coll::WorkspacePool& workspaces() { return runtime_->workspaces(); }
  observe::Observer& observer() { return runtime_->observer(); }
  // These are null unless the settings ask for them. The first is also null until the second has
  // been called on this thread, and the second if memory has run out.
  observe::ThreadLog* thread_log_if_any() const {
    return thread_logs_ != nullptr ? thread_logs_->own_if_any() : nullptr;
  }
  observe::ThreadLog* thread_log() const {
    observe::ThreadLog* log = nullptr;
    if (thread_logs_ != nullptr) guarded([&] { log = &thread_logs_->own(); });
    return log;
  }
  HandleNotes* handle_notes() { return handle_notes_.get(); }
  RequestTimer* request_timer() { return request_timer_.get(); }
  Comparison* comparison() { return comparison_.get(); }

 private:
  Shim(Host& host, const Settings& settings);

  void tell_of_limits() const;
  void report(const Finalization& finalization);

  static inline std::atomic<Shim*> current_{nullptr};  // released once the shim is whole

  pid_t process_;
  Host& host_;
  Obstacle obstacle_;
  std::shared_ptr<runtime::Runtime> runtime_;  // the C++ API's handles may keep it for longer
  bool has_fast_path_ = true;
  PerOp<bool> ignored_{};
  Datatypes datatypes_;
  Communicators communicators_;
  std::unique_ptr<Comparison> comparison_;
  Requests requests_;
  std::unique_ptr<RequestTimer> request_timer_;
  observe::ThreadLogs* thread_logs_ = runtime_->observer().thread_logs();
  std::unique_ptr<HandleNotes> handle_notes_;
};

}  // namespace copse::pmpi
