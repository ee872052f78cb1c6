#pragma once

#include <atomic>

#include "pmpi/arguments.hpp"
#include "profile/ledger.hpp"

namespace copse::pmpi {

// The calls that a program makes on a session's communicators while there is no shim, as when none
// of them has all ranks. The MPI runs those. Thread-safe.
class Sessions {
 public:
  static constexpr const char* obstacle = "no session had made a communicator of all ranks yet";

  static void note_use() noexcept;
  static bool are_used() { return are_used_.load(std::memory_order_relaxed); }

  // For calls while there is no shim. Null unless sessions are used and there is a profile.
  static profile::Ledger* ledger() { return ledger_.load(std::memory_order_acquire); }

  // Runs and counts one of them.
  static int count(Op op, Form form, const Arguments& given, const void* site, MpiCall call_mpi);

  // Adds those calls, and those of any earlier shim, to this rank's part of a job's profile. If
  // there never is a shim, the ranks have no safe moment to meet, and rank 0 reports its own calls
  // when it exits.
  static void hand_over(profile::Report& report);

 private:
  static inline std::atomic<bool> are_used_{false};              // orders nothing
  static inline std::atomic<profile::Ledger*> ledger_{nullptr};  // released once it is whole
};

}  // namespace copse::pmpi
