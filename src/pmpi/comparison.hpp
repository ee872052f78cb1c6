#pragma once

#include <mpi.h>

#include <atomic>
#include <span>
#include <string>

#include "pmpi/arguments.hpp"
#include "pmpi/datatype.hpp"
#include "profile/ledger.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::pmpi {

// COPSE_COMPARE: runs a blocking collective through both copse and the MPI, and tells of results
// that differ by more than rounding. The program gets copse's. Thread-safe.
class Comparison : Immovable {
 public:
  // As Dispatcher::run. `operand` is the datatype of a reduction.
  coll::Choice run(runtime::Dispatcher& communicator, const coll::Collective& call,
                   const Arguments& arguments, const Datatype* operand, MpiCall call_mpi);

  // This rank's figures, and the table for those of all ranks.
  profile::Report report() const { return figures_.report(); }
  static std::string summarise(const profile::Report& report);

 private:
  profile::Profile figures_;
  profile::Ledger ledger_{figures_, "all"};
  std::atomic<int> notices_{0};  // orders nothing
};

}  // namespace copse::pmpi
