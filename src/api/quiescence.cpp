#include "api/quiescence.hpp"

#include <utility>

#include "api/collective_args.hpp"

namespace copse::api {

Quiescence::Quiescence(Instance& instance, std::shared_ptr<const coll::Group> group,
                       std::uint64_t context)
    : instance_(instance),
      dispatcher_(instance.runtime(), std::move(group), context),
      start_(instance.endpoint().counters()) {}

// Work passes from callbacks to offloaded commands to the endpoint, so it is looked for in that
// order. It passes back only through endpoint events, which between_events() holds off.
std::optional<Quiescence::Totals> Quiescence::count() {
  const std::uint64_t ever_queued = instance_.callbacks().ever_added();
  if (instance_.callbacks().unfinished() > 0) return {};
  instance_.worker().flush();
  return instance_.remote_ops().between_events([&](bool lacks_acks) -> std::optional<Totals> {
    const p2p::Endpoint::Counters now = instance_.endpoint().counters();
    if (lacks_acks || now.unfinished > 0 || instance_.callbacks().ever_added() != ever_queued)
      return {};
    return Totals{now.packets_sent - start_.packets_sent,
                  now.packets_received - start_.packets_received, ever_queued};
  });
}

Quiescence::Totals Quiescence::sum(const Totals& own) {
  std::array counts{own.sent, own.received, own.ever_queued};
  const CollectiveArgs args(*dispatcher_.group(), allreduce(counts, counts, Operator::sum));
  const auto here = instance_.calling();
  dispatcher_.run(args.call());
  return {counts[0], counts[1], counts[2]};
}

// The first rank to leave may send at once. The barrier runs no callbacks, so that no handler sees
// such a message before its own rank has left too.
void Quiescence::exit_barrier() {
  const CollectiveArgs args(*dispatcher_.group(), barrier());
  const auto here = instance_.calling_without_callbacks();
  dispatcher_.run(args.call());
}

void Quiescence::wait(const std::atomic<std::uint64_t>& awaited) {
  for (std::optional<Totals> last;;) {
    std::optional<Totals> own;
    instance_.wait_for_peers([&] {
      instance_.worker().flush();
      own = awaited.load(std::memory_order_acquire) == 0 ? count() : std::nullopt;
      return own.has_value();
    });
    const Totals all = sum(own.value_or(Totals()));
    if (all.sent == all.received && all == last) return exit_barrier();
    last = all;
  }
}

void Quiescence::drain() {
  instance_.wait_until([&] { return count() || (instance_.endpoint().throw_if_failed(), false); });
}

}  // namespace copse::api
