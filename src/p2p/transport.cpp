#include "p2p/transport.hpp"

#include <limits>
#include <utility>
#include <vector>

#include "copse/ring.hpp"
#include "p2p/network.hpp"
#include "p2p/shm_driver.hpp"

namespace copse::p2p {

Transport::Transport(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings) {
  auto shm = std::make_unique<ShmDriver>(bootstrap, placement);
  doorbell_ = &shm->doorbell();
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
}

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
  out.tag = in.tag = Tag::user(std::numeric_limits<std::uint64_t>::max(), 0);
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
  if (provider_.empty()) return;
  bootstrap.allgather(char{}, [&] {
    try {
      endpoint_->poll();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a faster peer has closed already
    }
  });
}

}  // namespace copse::p2p
