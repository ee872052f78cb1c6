#include "pmpi/job.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/log.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/roll_call.hpp"
#include "pmpi/sessions.hpp"

namespace copse::pmpi {
namespace {

constexpr int bad_setting_status = 2;

// If the settings are bad, the engine will say so, once for all ranks.
Settings first_look_at_settings() {
  try {
    return Settings::load();
  } catch (const Error&) {
    return Settings::load({});
  }
}

// MPI_Finalize deletes attributes, and the program's callbacks may still call collectives. MPICH
// also lets those of MPI_COMM_WORLD do so, which come after those of MPI_COMM_SELF.
MPI_Comm last_to_lose_attributes() { return is_open_mpi ? MPI_COMM_SELF : MPI_COMM_WORLD; }

// A spawned job inherits its parent's settings, but must not replace its files.
Environment environment_for(const Settings& settings, const p2p::Bootstrap& bootstrap) {
  Environment environment = copse_environment();
  MPI_Comm parent = MPI_COMM_NULL;
  check(PMPI_Comm_get_parent(&parent));
  if (parent == MPI_COMM_NULL) return environment;
  const pid_t first_process = bootstrap.allgather(getpid()).front();
  for (const auto& [name, path] : {std::pair("COPSE_PROFILE", settings.profile_path),
                                   std::pair("COPSE_TRACE", settings.trace_path)}) {
    if (!path.empty() && !path.starts_with("/dev/"))
      environment[name] = fmt::format("{}.spawned-{}", path, first_process);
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
      must_settle_(Farewell::must_settle(host_.bootstrap())),
      obstacle_(find_obstacle(host_.bootstrap(), settings)),
      home_(std::make_shared<api::Home>(host_.bootstrap(),
                                        environment_for(settings, host_.bootstrap()),
                                        coll::HostMpi{obstacle_.reason})),
      engine_(home_->engine()),
      observer_(home_->observer()),
      datatypes_(host_),
      communicators_(engine_, observer_,
                     obstacle_.can_observe && settings.is_observing() ? nullptr : obstacle_.reason),
      requests_(engine_),
      persistents_(requests_) {
  for (const OpTraits& op : all_ops) {
    ignored_[index(op.op)] = !settings.is_observing() && leaves_to_mpi(op.op);
  }
  if (settings.comparing && obstacle_.reason == nullptr)
    comparison_ = std::make_unique<Comparison>();
  if (settings.is_observing()) pendings_ = std::make_unique<Pendings>();
  takes_short_ways_ = !settings.comparing && !settings.checking && !settings.takes_gpu_buffers();
  if (engine_.rank() == 0) tell_of_limits();
  api::Home::lend(home_);
  // MPI_Finalize deletes the newest attribute first, so this one goes after the program's own.
  int key = MPI_KEYVAL_INVALID;
  check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr));
  check(PMPI_Comm_set_attr(last_to_lose_attributes(), key, nullptr));
  check(PMPI_Comm_free_keyval(&key));
}

void Job::tell_of_limits() const {
  const Settings& settings = engine_.settings();
  const bool can_observe =
      (obstacle_.reason == nullptr || obstacle_.can_observe) && engine_.runtime() != nullptr;
  if ((settings.checking || settings.asks_for_stalls) && !can_observe)
    notice("this job's calls can be neither checked nor watched for stalls");
  if (const auto& failure = engine_.connection_failure()) {
    notice(fmt::format("{}. The MPI runs all collectives", failure->what()));
  } else if (engine_.leaves_network_to_mpi()) {
    notice(fmt::format(
        "the job has an RDMA network, so the MPI runs the collectives that span nodes{}. To use "
        "libfabric for them, name a provider in COPSE_OFI_PROVIDER",
        settings.is_observing() ? ", which copse can only time" : ""));
  }
}

void Job::start() noexcept {
  static bool has_started = false;  // Fortran's MPI_Init may call C's
  int is_running = 0;
  PMPI_Initialized(&is_running);
  if (is_running == 0 || std::exchange(has_started, true)) return;
  try {
    const Settings settings = first_look_at_settings();
    if (settings.disabled) return;
    call_roll(settings);
    current_.store(new Job(settings), std::memory_order_release);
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
  profile::Report own;
  if (engine_.settings().profiling) {
    own = observer_.own_report();
    Sessions::hand_over(own);
  }
  farewell.publish(observer_, engine_.settings(), std::move(own));
  if (comparison_) {
    const profile::Report all = farewell.merge(comparison_->report());
    if (engine_.rank() == 0) notice(Comparison::summarise(all));
  }
}

void Job::finish(std::unique_ptr<Job> job) {
  api::Home::end_loan();
  job->observer_.finish();
  job->engine_.finish();
  const bool must_settle = job->must_settle_;
  std::optional<Farewell> farewell;
  if (job->engine_.settings().is_observing() || job->comparison_ || must_settle) {
    job->host_.free_communicator();
    job->report(farewell.emplace());
  }
  // The MPI may still call back for a request that the program has not completed.
  [[maybe_unused]] static const Job* const kept = job->requests_.exist() ? job.release() : nullptr;
  job.reset();  // which makes the MPI progress
  if (farewell && must_settle) farewell->settle();
}

}  // namespace copse::pmpi
