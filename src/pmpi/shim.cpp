#include "pmpi/shim.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "base/log.hpp"
#include "pmpi/abi.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/finalization.hpp"
#include "pmpi/sessions.hpp"
#include "pmpi/settings.hpp"

namespace copse::pmpi {
namespace {

constexpr int bad_setting_status = 2;

// It outlives the shim, whose end makes the MPI progress, so that it can settle the MPI afterwards.
struct Hosting {
  explicit Hosting(const Settings& settings) : host(settings) {}

  Host host;
  Finalization finalization{host};
};

// A spawned job inherits its parent's settings, but must not replace its files.
Settings with_own_files(Settings settings, const JobFacts& facts) {
  MPI_Comm parent = MPI_COMM_NULL;
  check(PMPI_Comm_get_parent(&parent));
  if (parent == MPI_COMM_NULL) return settings;
  for (std::string* const path : {&settings.profile_path, &settings.trace_path}) {
    if (!path->empty() && !path->starts_with("/dev/"))
      *path += fmt::format(".spawned-{}", facts.first_pid);
  }
  return settings;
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

Shim::Shim(Host& host, const Settings& settings)
    : process_(getpid()),
      host_(host),
      obstacle_(Obstacle::of(host.facts().obstacle, host.bootstrap().rank)),
      runtime_(std::make_shared<runtime::Runtime>(
          host.bootstrap(), with_own_files(settings, host.facts()),
          runtime::HostOptions{obstacle_.reason, host.make_transport(settings)})),
      datatypes_(host),
      communicators_(*runtime_,
                     obstacle_.can_observe && settings.is_observing() ? nullptr : obstacle_.reason),
      requests_(runtime_->progress(), communicators_.world(), has_thread_multiple()) {
  for (const OpTraits& op : all_ops)
    ignored_[index(op.op)] = !settings.is_observing() && leaves_to_mpi(op.op);
  if (settings.comparing && obstacle_.reason == nullptr)
    comparison_ = std::make_unique<Comparison>();
  if (settings.is_observing()) request_timer_ = std::make_unique<RequestTimer>();
  has_fast_path_ = !settings.comparing && !settings.checking && !settings.takes_gpu_buffers();
  if (runtime_->rank() == 0) tell_of_limits();
  runtime::Runtime::share(runtime_);
}

void Shim::tell_of_limits() const {
  const bool can_observe =
      (obstacle_.reason == nullptr || obstacle_.can_observe) && runtime_->router() != nullptr;
  if ((settings().checking || settings().asks_for_stalls) && !can_observe)
    notice("this job's calls can be neither checked nor watched for stalls");
  if (const auto& failure = runtime_->connection_failure())
    notice(fmt::format("{}. The MPI runs all collectives", failure->what()));
}

void Shim::start() noexcept {
  static bool has_started = false;  // a tool's MPI_Init may call MPI_Init_thread
  int is_running = 0;
  PMPI_Initialized(&is_running);
  if (is_running == 0 || std::exchange(has_started, true)) return;
  try {
    const Settings& settings = process_settings();
    if (settings.disabled) return;
    auto hosting = std::make_unique<Hosting>(settings);
    current_.store(new Shim(hosting->host, settings), std::memory_order_release);
    // MPI_Finalize deletes the newest attribute first, so this one goes after the program's own.
    int key = MPI_KEYVAL_INVALID;
    check(PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr));
    check(PMPI_Comm_set_attr(Abi::last_to_lose_attributes(), key, hosting.release()));
    check(PMPI_Comm_free_keyval(&key));
  } catch (...) {
    const Error cause = Error::current();
    if (cause.fault() == Fault::setting) stop_for_setting(cause);
    notice(fmt::format("cannot start: {}", cause.what()));
    PMPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks would wait for this one
  }
}

// An error here is only printed, since the program's own results are not at stake.
int Shim::on_finalize(MPI_Comm, int, void* attribute, void*) {
  Shim* const shim = current_.exchange(nullptr, std::memory_order_acq_rel);
  if (shim == nullptr || shim->process_ != getpid())
    return MPI_SUCCESS;  // a forked child is no rank
  const std::unique_ptr<Hosting> hosting(static_cast<Hosting*>(attribute));
  guarded([&] {
    shim->prepare_for_finalize();  // if the program has called PMPI_Finalize
    runtime::Runtime::share(nullptr);
    shim->runtime_->finish([&] { guarded([&] { shim->report(hosting->finalization); }); });
  });
  // The MPI may still call back for a request that the program has not completed.
  [[maybe_unused]] static const Shim* const kept = shim->requests_.are_in_use() ? shim : nullptr;
  if (kept == nullptr) delete shim;
  guarded([&] { hosting->finalization.settle(); });
  return MPI_SUCCESS;
}

void Shim::report(const Finalization& finalization) {
  profile::Report own;
  if (settings().profiling) {
    own = observer().own_report();
    Sessions::hand_over(own);
  }
  finalization.publish(observer(), settings(), std::move(own));
  if (comparison_) {
    const profile::Report all = finalization.merge(comparison_->report());
    if (runtime_->rank() == 0) notice(Comparison::summarise(all));
  }
}

}  // namespace copse::pmpi
