#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>

#include "api/home.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/comparison.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/farewell.hpp"
#include "pmpi/host.hpp"
#include "pmpi/obstacles.hpp"
#include "pmpi/pendings.hpp"
#include "pmpi/persistents.hpp"

namespace copse::pmpi {

// copse inside one MPI process, from the end of MPI_Init to the start of MPI_Finalize.
class Job : Pinned {
 public:
  // Collective the first time that the MPI is running, and otherwise nothing. A bad setting ends
  // the process.
  static void start() noexcept;

  // Null while every call belongs to the MPI.
  static Job* current() { return current_.load(std::memory_order_acquire); }

  // Due before the program sets an attribute.
  static void precede_attribute(MPI_Comm comm) {
    if (Job* const job = current(); job != nullptr && comm != MPI_COMM_NULL)
      job->communicators_.attach(comm);
  }

  // Whether copse neither runs nor counts any such call.
  bool ignores(Op op) const { return ignored_[index(op)]; }
  bool leaves_to_mpi(Op op) const { return engine_.selector().leaves_to_mpi(op); }

  bool takes_gpu_buffers() const { return engine_.settings().takes_gpu_buffers(); }
  // Whether a plain call needs no second look.
  bool takes_short_ways() const { return takes_short_ways_; }

  const Settings& settings() const { return engine_.settings(); }
  Host& host() { return host_; }
  Datatypes& datatypes() { return datatypes_; }
  Communicators& communicators() { return communicators_; }
  Requests& requests() { return requests_; }
  Persistents& persistents() { return persistents_; }
  observe::Observer& observer() { return observer_; }
  // Null unless the settings ask for them.
  Pendings* pendings() { return pendings_.get(); }
  Comparison* comparison() { return comparison_.get(); }

 private:
  explicit Job(const Settings& settings);

  void tell_of_limits() const;
  static int on_finalize(MPI_Comm, int, void*, void*);
  void report(const Farewell& farewell);
  static void finish(std::unique_ptr<Job> job);

  static inline std::atomic<Job*> current_{nullptr};  // released once the job is whole

  pid_t process_;
  Host host_;
  bool must_settle_;
  Obstacle obstacle_;
  std::shared_ptr<api::Home> home_;  // the C++ API's handles may keep it for longer
  coll::Engine& engine_;
  observe::Observer& observer_;
  bool takes_short_ways_ = true;
  PerOp<bool> ignored_{};
  Datatypes datatypes_;
  Communicators communicators_;
  std::unique_ptr<Comparison> comparison_;
  Requests requests_;
  Persistents persistents_;
  std::unique_ptr<Pendings> pendings_;
};

}  // namespace copse::pmpi
