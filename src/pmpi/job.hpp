#pragma once

#include <sys/types.h>

#include <atomic>
#include <memory>
#include <optional>

#include "coll/engine.hpp"
#include "pmpi/communicators.hpp"
#include "pmpi/datatypes.hpp"
#include "pmpi/host.hpp"

namespace copse::pmpi {

// copse inside one MPI process, from the end of MPI_Init to the start of MPI_Finalize.
class Job : Pinned {
 public:
  // Collective, once the MPI has started. A bad setting ends the process.
  static void start() noexcept;

  // Null while every call belongs to the MPI.
  static Job* current() { return current_.load(std::memory_order_acquire); }

  Host& host() { return host_; }
  Datatypes& datatypes() { return datatypes_; }
  Communicators& communicators() { return communicators_; }

  // For calls on communicators that copse cannot serve. Null unless there is a profile.
  profile::Ledger* foreign_ledger() { return foreign_ledger_ ? &*foreign_ledger_ : nullptr; }

 private:
  Job();

  static int on_finalize(MPI_Comm, int, void*, void*);
  static void finish(std::unique_ptr<Job> job);

  static inline std::atomic<Job*> current_{nullptr};  // released once the job is whole

  pid_t process_;
  Host host_;
  coll::Engine engine_;
  Datatypes datatypes_;
  Communicators communicators_;
  std::optional<profile::Ledger> foreign_ledger_;
};

}  // namespace copse::pmpi
