#include "pmpi/job.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>

#include "base/log.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/farewell.hpp"

namespace copse::pmpi {
namespace {

constexpr int bad_setting_status = 2;

// If the settings are bad, the engine will say so, once for all ranks.
bool is_disabled() {
  try {
    return Settings::load().disabled;
  } catch (const Error&) {
    return false;
  }
}

// All ranks come here together, so they can leave in good order, without the noise of an abort.
[[noreturn]] void stop_for_setting(const Error& cause) {
  int rank = 0;
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) notice(cause.what());
  PMPI_Finalize();
  std::fflush(nullptr);
  std::_Exit(bad_setting_status);  // the program's exit handlers may expect a running MPI
}

}  // namespace

Job::Job()
    : process_(getpid()), engine_(host_.bootstrap()), datatypes_(host_), communicators_(engine_) {
  if (engine_.settings().profiling) {
    foreign_ledger_.emplace(engine_.profile(), std::string(profile::Profile::other_communicators));
  }
  if (const auto& failure = engine_.connection_failure(); failure && engine_.rank() == 0) {
    notice(fmt::format("{}. The MPI runs all collectives", failure->what()));
  }
  // MPI_Finalize first deletes MPI_COMM_SELF's attributes, the newest first. So this one goes after
  // the program's own, whose callbacks may still call collectives.
  const auto never_copy = [](MPI_Comm, int, void*, void*, void*, int* is_copied) {
    *is_copied = 0;
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  check(PMPI_Comm_create_keyval(never_copy, on_finalize, &key, nullptr));
  check(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  check(PMPI_Comm_free_keyval(&key));
}

void Job::start() noexcept {
  try {
    if (!is_disabled()) current_.store(new Job, std::memory_order_release);
  } catch (...) {
    const Error cause = Error::current();
    if (cause.fault() == Fault::setting) stop_for_setting(cause);
    notice(fmt::format("cannot start: {}", cause.what()));
    PMPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks would wait for this one
  }
}

int Job::on_finalize(MPI_Comm, int, void*, void*) {
  Job* const job = current_.exchange(nullptr, std::memory_order_acq_rel);
  if (job == nullptr || job->process_ != getpid()) return MPI_SUCCESS;  // a forked child is no rank
  try {
    finish(std::unique_ptr<Job>(job));
  } catch (...) {
    notice(Error::current().what());  // the program's own results are not at stake
  }
  return MPI_SUCCESS;
}

void Job::finish(std::unique_ptr<Job> job) {
  coll::Engine& engine = job->engine_;
  engine.finish();
  const bool spans_machines = engine.placement().machine_count() > 1;
  if (!engine.settings().profiling && !spans_machines) return;
  job->host_.free_communicator();
  const Farewell farewell;
  if (engine.settings().profiling) {
    const profile::Report report = farewell.merge(engine.profile().report());
    if (engine.rank() == 0) engine.publish(report);
  }
  job.reset();  // which makes the MPI progress
  if (spans_machines) farewell.settle();
}

}  // namespace copse::pmpi
