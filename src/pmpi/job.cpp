#include "pmpi/job.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "base/log.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/obstacles.hpp"
#include "pmpi/sessions.hpp"

namespace copse::pmpi {
namespace {

constexpr int bad_setting_status = 2;

// If the settings are bad, the engine will say so, once for all ranks.
Settings first_look_at_settings() {
  try {
    return Settings::load();
  } catch (const Error&) {
    return {};
  }
}

// A spawned job inherits its parent's settings, but must not replace its profile.
Environment environment_for(const Settings& settings) {
  Environment environment = copse_environment();
  MPI_Comm parent = MPI_COMM_NULL;
  check(PMPI_Comm_get_parent(&parent));
  const std::string& path = settings.profile_path;
  if (parent != MPI_COMM_NULL && !path.empty() && !path.starts_with("/dev/")) {
    environment["COPSE_PROFILE"] = fmt::format("{}.spawned-{}", path, getpid());
  }
  return environment;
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

Job::Job(const Settings& settings)
    : process_(getpid()),
      obstacle_(find_obstacle(host_.bootstrap(), settings)),
      engine_(host_.bootstrap(), environment_for(settings), obstacle_),
      datatypes_(host_),
      communicators_(engine_, obstacle_),
      requests_(engine_),
      persistents_(requests_) {
  for (const OpTraits& op : all_ops) {
    ignored_[index(op.op)] = !settings.profiling && engine_.selector().leaves_to_mpi(op.op);
  }
  if (settings.comparing) comparison_ = std::make_unique<Comparison>();
  if (engine_.settings().profiling) {
    foreign_ledger_.emplace(engine_.profile(), std::string(profile::Profile::other_communicators));
  }
  if (const auto& failure = engine_.connection_failure(); failure && engine_.rank() == 0) {
    notice(fmt::format("{}. The MPI runs all collectives", failure->what()));
  }
  // MPI_Finalize first deletes MPI_COMM_SELF's attributes, the newest first. So this one goes after
  // the program's own, whose callbacks may still call collectives.
  int key = MPI_KEYVAL_INVALID;
  check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr));
  check(PMPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr));
  check(PMPI_Comm_free_keyval(&key));
}

void Job::start() noexcept {
  static bool has_started = false;  // Fortran's MPI_Init may call C's
  int is_running = 0;
  PMPI_Initialized(&is_running);
  if (is_running == 0 || std::exchange(has_started, true)) return;
  try {
    const Settings settings = first_look_at_settings();
    if (!settings.disabled) current_.store(new Job(settings), std::memory_order_release);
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

void Job::report(const Farewell& farewell) {
  if (engine_.settings().profiling) {
    profile::Report own = engine_.profile().report();
    Sessions::hand_over(own);
    const profile::Report all = farewell.merge(own);
    if (engine_.rank() == 0) engine_.publish(all);
  }
  if (comparison_) {
    const profile::Report all = farewell.merge(comparison_->report());
    if (engine_.rank() == 0) notice(Comparison::summarise(all));
  }
}

void Job::finish(std::unique_ptr<Job> job) {
  job->engine_.finish();
  const bool spans_machines = job->engine_.placement().machine_count() > 1;
  std::optional<Farewell> farewell;
  if (job->engine_.settings().profiling || job->comparison_ || spans_machines) {
    job->host_.free_communicator();
    job->report(farewell.emplace());
  }
  // The MPI may still call back for a request that the program has not completed.
  [[maybe_unused]] static const Job* const kept = job->requests_.exist() ? job.release() : nullptr;
  job.reset();  // which makes the MPI progress
  if (farewell && spans_machines) farewell->settle();
}

}  // namespace copse::pmpi
