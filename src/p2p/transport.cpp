#include "p2p/transport.hpp"

#include <utility>
#include <vector>

#include "base/log.hpp"
#include "copse/ring.hpp"
#include "p2p/network.hpp"
#include "p2p/shm_driver.hpp"

namespace copse::p2p {

Transport::Transport(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings) {
  auto shm = std::make_unique<ShmDriver>(bootstrap, placement);
  shm_ = shm.get();
  doorbell_ = &doorbell_of(placement.rank());
  std::vector<std::unique_ptr<Driver>> drivers;
  drivers.push_back(std::move(shm));

  Network network;
  if (placement.node_count() > 1) {
    network = open_network(bootstrap, placement, settings);
    provider_ = network.provider;
    drivers.push_back(std::move(network.driver));
  }
  std::vector<int> routes(placement.ranks());
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    routes[rank] = placement.is_neighbour(rank) ? 0 : 1;
  }
  endpoint_ = std::make_unique<Endpoint>(placement.rank(), std::move(drivers), routes);
  if (placement.node_count() > 1) {
    bootstrap.together([&] { probe(placement, settings, network.interface); });
  }
  if (placement.ranks() > 1) watch_ranks(bootstrap, placement, settings, network.interface);
}

void Transport::watch_ranks(const Bootstrap& bootstrap, const Placement& placement,
                            const Settings& settings, const std::string& interface) try {
  lifelines_ =
      std::make_unique<Lifelines>(bootstrap, placement, settings, interface,
                                  [this](const Error& cause) { endpoint_->lose_rank(cause); });
} catch (const Error& cause) {
  if (bootstrap.rank == 0)
    notice(fmt::format("{}. So copse will not notice if a rank dies", cause.what()));
}

Doorbell& Transport::doorbell_of(int rank) const { return shm_->doorbell_of(rank); }

// A provider retries an unreachable address for ever. So each node's first rank greets the next
// node's under a deadline, while the job can still do without copse.
void Transport::probe(const Placement& placement, const Settings& settings,
                      const std::string& interface) {
  const Ring nodes{placement.node_count(), placement.node_of(placement.rank())};
  if (placement.leader_of(nodes.origin) != placement.rank()) return;
  Transfer out;
  Transfer in;
  out.peer = placement.leader_of(nodes.next());
  in.peer = placement.leader_of(nodes.previous());
  out.tag = in.tag = Tag::internal(digest("probe"));
  endpoint_->receive(in);
  endpoint_->send(out);

  const Clock::time_point deadline = Clock::now() + settings.connect_limit;
  Backoff backoff({}, *doorbell_);
  while (!in.is_done() || !out.is_done()) {
    if (Clock::now() > deadline) {
      endpoint_->abandon(
          {Fault::transport,
           fmt::format("rank {} did not answer over {} on {} within {} s. COPSE_OFI_INTERFACE "
                       "names another interface",
                       out.is_done() ? in.peer : out.peer, provider_, interface,
                       settings.connect_limit.count())});
    }
    if (!endpoint_->poll()) backoff.rest();
  }
}

void Transport::drain(const Bootstrap& bootstrap) {
  const auto keep_moving = [&] {
    try {
      endpoint_->poll();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a faster peer has closed already
    }
  };
  if (!provider_.empty()) bootstrap.allgather(char{}, keep_moving);
  if (lifelines_) lifelines_->say_goodbye();
}

}  // namespace copse::p2p
