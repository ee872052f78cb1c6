// How a runtime starts. The ranks exchange their ProcessInfo in one allgather, and the router then
// connects them. Only an error, or a setting that asks for a progress thread, takes more.
#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "gpu/device.hpp"
#include "p2p/rdma.hpp"
#include "runtime/runtime.hpp"

namespace copse::runtime {
namespace {

// A host may be serving one-sided calls through `idle`, and each of those would wait for a sleeping
// rank to wake. So such a rank sleeps only when others need its core.
WaitPolicy wait_policy(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement) {
  return {.spin = !placement.is_crowded(),
          .sleep = placement.is_crowded() || !bootstrap.idle,
          .ranks_per_core = placement.ranks_per_core()};
}

}  // namespace

Runtime::Runtime(p2p::Bootstrap bootstrap, Settings settings, std::optional<HostOptions> host)
    : bootstrap_(std::move(bootstrap)),
      settings_(std::move(settings)),
      has_host_(host.has_value()) {
  p2p::ProcessInfo own;
  observe::Observer::Files files;
  const std::optional<Error> error = error_from([&] {
    // Large nodes get trees that follow the caches, and a socket's ranks take turns on its NICs.
    const bool may_choose_nic = !(host && host->transport) && p2p::has_active_rdma_device();
    own = p2p::ProcessInfo::here(ranks() > Levels::most_flat_ranks || may_choose_nic);
    files = apply_settings();
    std::uint64_t hash = 0;
    for (const SharedSetting& setting : shared_settings()) hash = mix(hash, digest(setting.value));
    own.settings_hash = static_cast<std::uint32_t>(hash);
    if (host && host->obstacle != nullptr) selector_->leave_all_to_mpi(host->obstacle);
    if (!host || selector_->needs_transport() || settings_.is_observing())
      router_ = std::make_unique<p2p::Router>(own);
  });
  own.has_bad_setting = error.has_value();

  const std::vector<p2p::ProcessInfo> all = bootstrap_.allgather(own);
  if (std::ranges::any_of(all, &p2p::ProcessInfo::has_bad_setting))
    throw bootstrap_.first_error(error);
  require_equal_settings(all);
  placement_ = std::make_unique<p2p::Placement>(rank(), all, settings_);
  if (router_) connect(all, host ? std::move(host->transport) : nullptr);

  progress_ = std::make_unique<ProgressEngine>(router_.get(), wait_policy(bootstrap_, *placement_),
                                               bootstrap_.idle);
  if (router_ && settings_.has_progress_thread) engage_worker();
  const auto wait_until = [this](const std::function<bool()>& is_done) {
    progress_->wait_until(is_done);
  };
  observer_ = std::make_unique<observe::Observer>(
      observe::Job{settings_, bootstrap_, *placement_, *selector_, router_.get(), wait_until,
                   host ? host->unseen : "", host ? host->version : ""},
      std::move(files));
}

observe::Observer::Files Runtime::apply_settings() {
  if (settings_.error) throw Error(*settings_.error);
  selector_ = std::make_unique<coll::Selector>(settings_);
  try {
    if (settings_.takes_gpu_buffers()) gpu::module();
  } catch (const Error& cause) {
    fail(Fault::setting, "COPSE_GPU=1: {}", cause.what());
  }
  if (rank() != 0) return {};
  for (const std::string& warning : settings_.warnings) notice(warning);
  return observe::Observer::Files::open(settings_);
}

std::vector<SharedSetting> Runtime::shared_settings() const {
  std::vector<SharedSetting> all = selector_->shared_settings();
  all.insert(all.end(), settings_.shared.begin(), settings_.shared.end());
  return all;
}

// Ranks that chose differently would exchange wrong data, or hang.
void Runtime::require_equal_settings(std::span<const p2p::ProcessInfo> all) const {
  const auto differs = [&](const p2p::ProcessInfo& info) {
    return info.settings_hash != all.front().settings_hash;
  };
  const auto odd_rank = std::ranges::find_if(all, differs) - all.begin();
  if (odd_rank == ranks()) return;
  for (const SharedSetting& setting : shared_settings()) {
    const std::vector<std::uint64_t> values = bootstrap_.allgather(digest(setting.value));
    if (values[odd_rank] == values.front()) continue;
    fail(Fault::setting, "{} differs between rank 0 and rank {}. Give all ranks the same value",
         setting.name, odd_rank);
  }
}

void Runtime::connect(std::span<const p2p::ProcessInfo> all,
                      std::unique_ptr<p2p::HostTransport> host) {
  if (settings_.transport == TransportChoice::mpi && !host && placement_->node_count() > 1) {
    fail(Fault::setting,
         "COPSE_TRANSPORT=mpi serves only MPI calls under `copse run`. Between nodes the C++ API "
         "needs "
         "libfabric, so unset it");
  }
  connection_failure_ = error_from(
      [&] { router_->connect(bootstrap_, all, *placement_, settings_, std::move(host)); });
  if (connection_failure_) {
    router_.reset();
    selector_->leave_all_to_mpi("copse could not connect the ranks");
    return;
  }
  const p2p::HostTransport* const used_host = router_->host();
  coll::CostModel model = coll::CostModel::of(
      settings_, used_host != nullptr ? used_host->similar_provider() : router_->provider(),
      placement_->most_ranks_per_core());
  if (router_->kernel_copy_pays()) model.memory.assume_fast_kernel_copy();
  selector_->set_model(model);
}

void Runtime::engage_worker() {
  bootstrap_.together([&] {
    const std::vector<int>& cores = settings_.progress_cores;
    const std::size_t place = placement_->place_on_machine();
    try {
      progress_->worker().engage(cores.empty() ? std::nullopt
                                               : std::optional(cores[place % cores.size()]));
    } catch (const Error& cause) {
      fail(Fault::setting, "COPSE_PROGRESS_CORES: {}", cause.what());
    }
  });
}

}  // namespace copse::runtime
