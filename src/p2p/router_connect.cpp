// How a router opens its transports. A rank keeps each error until the next collective, which also
// carries whether any rank has had one.
#include <algorithm>
#include <deque>
#include <utility>

#include "base/log.hpp"
#include "p2p/network.hpp"
#include "p2p/router.hpp"
#include "p2p/shm_driver.hpp"

namespace copse::p2p {
namespace {

// What all ranks have found as they connected.
struct Findings {
  static Findings combine(Findings lower, Findings higher) {
    return {lower.kernel_copy_votes + higher.kernel_copy_votes,
            lower.can_share_arrays && higher.can_share_arrays,
            lower.memory_failed || higher.memory_failed,
            lower.greetings_failed || higher.greetings_failed,
            lower.detector_failed || higher.detector_failed};
  }

  int kernel_copy_votes = 0;  // those for it, less those against
  bool can_share_arrays = true;
  bool memory_failed = false;
  bool greetings_failed = false;
  bool detector_failed = false;
};

}  // namespace

Router::Router(ProcessInfo& own) {
  memory_error_ = error_from([&] { memory_ = std::make_unique<NodeMemory>(own); });
  if (memory_error_) return;
  detector_error_ =
      error_from([&] { detector_ = std::make_unique<FailureDetector>(memory_->own_header()); });
}

void Router::connect(const Bootstrap& bootstrap, std::span<const ProcessInfo> all,
                     const Placement& placement, const Settings& settings,
                     std::unique_ptr<HostTransport> host) {
  if (std::ranges::count(all, -1, &ProcessInfo::memory_descriptor) > 0)
    throw bootstrap.first_error(memory_error_);
  placement_ = &placement;
  if (placement.node_count() > 1) host_ = std::move(host);
  memory_error_ = error_from([&] { memory_->attach(placement); });
  if (try_connect(bootstrap, settings, Rails::several)) return;
  if (bootstrap.rank == 0) {
    notice(
        fmt::format("some NICs did not answer over {}, so each machine uses only one. "
                    "COPSE_OFI_INTERFACE names it, and saves this wait",
                    provider_));
  }
  try_connect(bootstrap, settings, Rails::one);
}

// False if the ranks have spread over several NICs, and should try again with one.
bool Router::try_connect(const Bootstrap& bootstrap, const Settings& settings, Rails rails) {
  endpoint_.reset();
  const bool uses_libfabric = placement_->node_count() > 1 && !host_;
  Network network =
      uses_libfabric ? open_network(bootstrap, *placement_, settings, rails, detector_ != nullptr)
                     : Network();
  provider_ = network.provider;
  interface_ = network.interface;
  endpoint_ = std::make_unique<Endpoint>(placement_->rank(), placement_->nodes(),
                                         std::make_unique<ShmDriver>(*memory_, *placement_),
                                         std::move(network.driver));

  std::optional<Error> detector_error = detector_error_ ? detector_error_ : network.socket_error;
  if (!detector_error && (network.sockets || !uses_libfabric))
    detector_error =
        error_from([&] { detector_->connect(*placement_, *memory_, settings, network.sockets); });
  const std::optional<Error> greeting_error =
      error_from([&] { greet(network.greetings, settings); });

  // A greeting may need its sender's polls until it has arrived.
  const Findings found = bootstrap.allreduce(
      Findings{vote_on_kernel_copy(settings), memory_->arena().can_grow_freely(),
               memory_error_.has_value(), greeting_error.has_value(), detector_error.has_value()},
      [&] {
        if (uses_libfabric) poll_quietly();
      });
  if (found.memory_failed) throw bootstrap.first_error(memory_error_);
  if (found.greetings_failed && rails == Rails::several && network.greetings.has_several_rails)
    return false;
  if (found.greetings_failed) throw bootstrap.first_error(greeting_error);
  settings.single_copy == SingleCopy::never
      ? memory_->forbid_loans()
      : memory_->allow_loans(found.kernel_copy_votes > 0, found.can_share_arrays);
  // A ring with a gap would report a loss where there is none, so all ranks watch or none does.
  if (found.detector_failed) {
    const Error cause = bootstrap.first_error(detector_error);
    if (bootstrap.rank == 0 && bootstrap.ranks > 1)
      notice(fmt::format("{}. So copse will not notice if a rank dies", cause.what()));
  }
  if (found.detector_failed || (!uses_libfabric && placement_->local_ranks().size() == 1)) {
    detector_.reset();
  } else {
    detector_->start({[this](const Error& cause) { lose_rank(cause); },
                      [this](const Alert& alert) { return record_revocation(alert); }});
  }
  return true;
}

// The majority decides, since a measurement this short may be disturbed on any one rank.
int Router::vote_on_kernel_copy(const Settings& settings) {
  if (settings.single_copy == SingleCopy::always) return 1;
  if (settings.single_copy == SingleCopy::never || memory_error_ ||
      placement_->local_ranks().size() == 1)
    return 0;
  return memory_->try_kernel_copy() ? 1 : -1;
}

void Router::greet(const Greetings& greetings, const Settings& settings) {
  std::deque<Transfer> transfers;
  const auto add = [&](int peer) -> Transfer& {
    Transfer& transfer = transfers.emplace_back();
    transfer.peer = peer;
    transfer.tag = Tag::internal(digest("greeting"));
    return transfer;
  };
  for (const int peer : greetings.to) send(add(peer));
  for (const int peer : greetings.from) receive(add(peer));

  const Clock::time_point deadline = Clock::now() + settings.connect_limit;
  Backoff backoff({}, doorbell());
  for (const Transfer& transfer : transfers) {
    while (!transfer.is_done()) {
      if (Clock::now() > deadline) {
        abandon(
            {Fault::transport,
             fmt::format("rank {} did not answer over {} on {} within {} s. COPSE_OFI_INTERFACE "
                         "names another interface",
                         transfer.peer, provider_, interface_, settings.connect_limit.count())});
      }
      if (!poll()) backoff.rest();
    }
  }
}

}  // namespace copse::p2p
