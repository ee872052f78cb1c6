#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>

#include "coll/engine.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/comparison.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/farewell.hpp"
#include "pmpi/host.hpp"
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

  Host& host() { return host_; }
  Datatypes& datatypes() { return datatypes_; }
  Communicators& communicators() { return communicators_; }
  Requests& requests() { return requests_; }
  Persistents& persistents() { return persistents_; }
  // Null unless the settings ask for it.
  Comparison* comparison() { return comparison_.get(); }

  // For calls on communicators that copse cannot serve. Null unless there is a profile.
  profile::Ledger* foreign_ledger() { return foreign_ledger_ ? &*foreign_ledger_ : nullptr; }

 private:
  explicit Job(const Settings& settings);

  static int on_finalize(MPI_Comm, int, void*, void*);
  void report(const Farewell& farewell);
  static void finish(std::unique_ptr<Job> job);

  static inline std::atomic<Job*> current_{nullptr};  // released once the job is whole

  pid_t process_;
  Host host_;
  const char* obstacle_;
  coll::Engine engine_;
  PerOp<bool> ignored_{};
  Datatypes datatypes_;
  Communicators communicators_;
  std::optional<profile::Ledger> foreign_ledger_;
  std::unique_ptr<Comparison> comparison_;
  Requests requests_;
  Persistents persistents_;
};

}  // namespace copse::pmpi
