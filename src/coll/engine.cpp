#include "coll/engine.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "gpu/device.hpp"
#include "p2p/rdma.hpp"

namespace copse::coll {
namespace {

// A host runtime may be serving one-sided calls through `idle`, and each of those would wait for a
// sleeping rank to wake. So such a rank sleeps only when others need its core.
WaitPolicy wait_policy(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement) {
  return {.spin = !placement.is_crowded(), .sleep = placement.is_crowded() || !bootstrap.idle};
}

}  // namespace

Engine::Runtime::Runtime(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement,
                         const Settings& settings, p2p::Reach reach)
    : transport(bootstrap, placement, settings, reach),
      boards(bootstrap, placement),
      scheduler(transport.endpoint(), wait_policy(bootstrap, placement), bootstrap.idle),
      worker(scheduler, transport.doorbell()),
      background(scheduler, worker) {
  if (!settings.has_progress_thread) return;
  bootstrap.together([&] {
    const std::vector<int>& cores = settings.progress_cores;
    const std::size_t place = placement.place_on_machine();
    try {
      worker.engage(cores.empty() ? std::nullopt : std::optional(cores[place % cores.size()]));
    } catch (const Error& cause) {
      fail(Fault::setting, "COPSE_PROGRESS_CORES: {}", cause.what());
    }
  });
}

Engine::Engine(p2p::Bootstrap bootstrap, const Environment& environment, std::optional<HostMpi> mpi)
    : bootstrap_(std::move(bootstrap)), has_mpi_(mpi.has_value()) {
  bootstrap_.together([&] { load_settings(environment); });
  require_equal_settings();
  placement_ = std::make_unique<p2p::Placement>(
      rank(), bootstrap_.allgather(p2p::Whereabouts::here(ranks())), settings_);
  if (mpi && mpi->obstacle != nullptr) selector_->leave_all_to_mpi(mpi->obstacle);
  if (!selector_->needs_transport() && !settings_.is_observing()) return;
  if (mpi && mpi_has_better_network()) reach_ = p2p::Reach::node;
  connect();
}

// A site tunes its MPI for its RDMA network. libfabric might reach only TCP there, and would bring
// a second cache of registered memory into the process.
bool Engine::mpi_has_better_network() const {
  if (placement_->node_count() == 1) return false;
  struct Vote {
    bool has_rdma;
    bool asks_for_libfabric;
  };
  const std::vector<Vote> votes = bootstrap_.allgather(Vote{
      p2p::has_active_rdma_device(), settings_.network_only || !settings_.ofi_provider.empty() ||
                                         !settings_.ofi_interface.empty()});
  return std::ranges::any_of(votes, &Vote::has_rdma) &&
         std::ranges::none_of(votes, &Vote::asks_for_libfabric);
}

void Engine::connect() {
  try {
    runtime_ = std::make_unique<Runtime>(bootstrap_, *placement_, settings_, reach_);
    selector_->set_model(CostModel::of(settings_, runtime_->transport.provider()));
  } catch (const Error& cause) {
    if (cause.fault() == Fault::setting) throw;
    connection_failure_ = cause;
    selector_->leave_all_to_mpi("copse could not connect the ranks");
  }
}

void Engine::require_runtime() {
  if (!runtime_ && !connection_failure_) connect();
  if (connection_failure_) throw Error(*connection_failure_);
}

const Selector& Engine::selector_without_mpi() {
  if (!selector_without_mpi_) {
    selector_without_mpi_ = std::make_unique<Selector>(settings_);
    selector_without_mpi_->set_model(selector_->model());
    selector_without_mpi_->leave_none_to_mpi();
  }
  return *selector_without_mpi_;
}

void Engine::load_settings(const Environment& environment) {
  settings_ = Settings::load(environment);
  selector_ = std::make_unique<Selector>(settings_);
  try {
    if (settings_.takes_gpu_buffers()) gpu::module();
  } catch (const Error& cause) {
    fail(Fault::setting, "COPSE_GPU=1: {}", cause.what());
  }
  if (rank() != 0) return;
  for (const std::string& warning : settings_.warnings) notice(warning);
}

// Ranks that chose differently would exchange wrong data, or hang.
void Engine::require_equal_settings() const {
  std::vector<Term> terms = selector_->terms();
  terms.insert(terms.end(), settings_.terms.begin(), settings_.terms.end());
  std::vector<std::uint64_t> own(terms.size());
  std::ranges::transform(terms, own.begin(), [](const Term& term) { return digest(term.value); });
  std::vector<std::uint64_t> all(own.size() * ranks());
  bootstrap_.exchange(std::as_bytes(std::span(own)), std::as_writable_bytes(std::span(all)));
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == all[i % own.size()]) continue;
    fail(Fault::setting, "{} differs between rank 0 and rank {}. Give all ranks the same value",
         terms[i % own.size()].name, i / own.size());
  }
}

void Engine::wait_until(const std::function<bool()>& is_done) {
  Doorbell unrung;
  for (Backoff backoff(wait_policy(bootstrap_, *placement_), unrung); !is_done();) {
    runtime_ && runtime_->scheduler.progress() ? backoff.reset() : backoff.rest();
  }
}

void Engine::wait_for(std::span<const p2p::Transfer> transfers) {
  runtime_->scheduler.wait_until(runtime_->transport.doorbell(), [&] {
    if (std::ranges::all_of(transfers, &p2p::Transfer::is_done)) return true;
    runtime_->transport.endpoint().throw_if_failed();
    return false;
  });
}

void Engine::finish() {
  if (!runtime_) return;
  // Until all ranks are here, one may still need this rank's buffered sends.
  if (has_mpi_) bootstrap_.allgather(char{}, [&] { runtime_->scheduler.advance(); });
  runtime_->worker.stop();
  runtime_->transport.drain(bootstrap_);
}

}  // namespace copse::coll
