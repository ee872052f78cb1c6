#include "p2p/transport.hpp"

#include <utility>
#include <vector>

#include "base/log.hpp"
#include "copse/ring.hpp"
#include "p2p/network.hpp"
#include "p2p/shm_driver.hpp"

namespace copse::p2p {

Transport::Transport(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings, Reach reach)
    : placement_(placement), reaches_job_(reach == Reach::job || placement.node_count() == 1) {
  auto shm = std::make_unique<ShmDriver>(bootstrap, placement);
  shm_ = shm.get();
  doorbell_ = &doorbell_of(placement.rank());
  std::vector<std::unique_ptr<Driver>> drivers;
  drivers.push_back(std::move(shm));

  const bool has_network = reaches_job_ && placement.node_count() > 1;
  std::vector<int> routes(placement.ranks());
  if (has_network) {
    Network network = open_network(bootstrap, placement, settings);
    provider_ = network.provider;
    interface_ = network.interface;
    drivers.push_back(std::move(network.driver));
    for (int rank = 0; rank < placement.ranks(); ++rank)
      routes[rank] = placement.is_neighbour(rank) ? 0 : 1;
  }
  endpoint_ = std::make_unique<Endpoint>(placement.rank(), std::move(drivers), routes);
  if (has_network) bootstrap.together([&] { probe(settings); });
  if (placement.ranks() > 1) watch_ranks(bootstrap, settings);
}

void Transport::watch_ranks(const Bootstrap& bootstrap, const Settings& settings) try {
  lifelines_ = std::make_unique<Lifelines>(
      bootstrap, placement_, settings, interface_,
      Lifelines::Listener{[this](const Error& cause) { endpoint_->lose_rank(cause); },
                          [this](const Revocation& heard) { return revocations_.add(heard); }});
} catch (const Error& cause) {
  if (bootstrap.rank == 0)
    notice(fmt::format("{}. So copse will not notice if a rank dies", cause.what()));
}

void Transport::revoke(const Revocation& revocation) {
  const bool is_news = revocations_.add(revocation);
  if (!lifelines_ || endpoint_->has_lost_rank()) return;
  if (is_news) lifelines_->tell_of_revocation(revocation);
  if (endpoint_->has_failed() && !has_told_of_failure_.exchange(true, std::memory_order_relaxed))
    lifelines_->tell_of_failure(revocation.cause);
}

Doorbell& Transport::doorbell_of(int rank) const { return shm_->doorbell_of(rank); }

// A provider retries an unreachable address for ever. So each node's first rank greets the next
// node's under a deadline, while the job can still do without copse.
void Transport::probe(const Settings& settings) {
  const Ring nodes{placement_.node_count(), placement_.node_of(placement_.rank())};
  if (placement_.leader_of(nodes.origin) != placement_.rank()) return;
  Transfer out;
  Transfer in;
  out.peer = placement_.leader_of(nodes.next());
  in.peer = placement_.leader_of(nodes.previous());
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
                       out.is_done() ? in.peer : out.peer, provider_, interface_,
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
