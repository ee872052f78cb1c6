#include "pmpi/shim.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "pmpi/call_site.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/exports.h"
#include "pmpi/finalization.hpp"
#include "pmpi/sessions.hpp"

namespace copse::pmpi {
namespace {

// The first line, which MPICH pads with a tab.
std::string mpi_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  check(PMPI_Get_library_version(text.data(), &length));
  std::string line(trim(split(text.data(), '\n').at(0)));
  std::ranges::replace(line, '\t', ' ');
  return line;
}

// Why the profile will lack some calls. Usually empty.
std::string_view why_unseen(const Obstacle& obstacle, const Settings& settings) {
  const bool lacks_timing =
      obstacle.unseen.empty() && settings.profiling && copse_is_timing_hidden();
  return lacks_timing ? "another tool hides some calls that are no collectives" : obstacle.unseen;
}

}  // namespace

Shim::Shim(Host& host, const Settings& settings)
    : process_(getpid()),
      host_(host),
      obstacle_(Obstacle::of(host.facts().obstacle, host.bootstrap().rank)),
      runtime_(std::make_shared<runtime::Runtime>(
          host.bootstrap(), settings,
          runtime::HostOptions{obstacle_.reason, host.make_transport(settings),
                               why_unseen(obstacle_, settings), mpi_version()})),
      datatypes_(host),
      communicators_(
          *runtime_, host.comm(),
          obstacle_.unseen.empty() && settings.is_observing() ? nullptr : obstacle_.reason),
      requests_(runtime_->progress(), communicators_.world(), host.comm(), has_thread_multiple()) {
  for (const OpTraits& op : all_ops)
    ignored_[index(op.op)] = !settings.is_observing() && leaves_to_mpi(op.op);
  if (settings.comparing && obstacle_.reason == nullptr)
    comparison_ = std::make_unique<Comparison>();
  if (settings.is_observing()) {
    request_timer_ = std::make_unique<RequestTimer>();
    handle_notes_ = std::make_unique<HandleNotes>();
    CallSites::set_depth(settings.stack_depth);
    if (has_thread_multiple() || Sessions::are_used()) thread_logs_->allow_concurrency();
  }
  has_fast_path_ = !settings.comparing && !settings.checking && !settings.takes_gpu_buffers();
  if (runtime_->rank() == 0) tell_of_limits();
  runtime::Runtime::share(runtime_);
}

void Shim::tell_of_limits() const {
  const bool can_observe = obstacle_.unseen.empty() && runtime_->router() != nullptr;
  if ((settings().checking || settings().asks_for_stalls) && !can_observe)
    notice("this job's calls can be neither checked nor watched for stalls");
  if (const auto& failure = runtime_->connection_failure())
    notice(fmt::format("{}. The MPI runs all collectives", failure->what()));
}

void Shim::begin(Host& host, const Settings& settings) {
  current_.store(new Shim(host, settings), std::memory_order_release);
}

void Shim::end(const Finalization& finalization) {
  Shim* const shim = current_.exchange(nullptr, std::memory_order_acq_rel);
  guarded([&] {
    shim->prepare_for_finalize();
    runtime::Runtime::share(nullptr);
    shim->runtime_->finish([&] { guarded([&] { shim->report(finalization); }); });
  });
  // The MPI may still call back for a request that the program has not completed.
  [[maybe_unused]] static const Shim* volatile kept = nullptr;
  if (shim->requests_.are_in_use()) {
    kept = shim;
  } else {
    delete shim;
  }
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
