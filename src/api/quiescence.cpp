#include "api/quiescence.hpp"

#include <utility>

#include "api/binding.hpp"

namespace copse::api {

Quiescence::Quiescence(Instance& instance, std::shared_ptr<const coll::Group> group,
                       std::uint64_t context)
    : instance_(instance),
      dispatcher_(instance.runtime(), std::move(group), context),
      start_(instance.endpoint().counters()) {}

// Work passes from callbacks to commands to the endpoint, and is looked for in that order. It
// passes back only through events.
std::optional<Quiescence::Tally> Quiescence::count() {
  const std::uint64_t ever_queued = instance_.callbacks().ever_added();
  if (instance_.callbacks().unfinished() > 0) return {};
  instance_.worker().flush();
  return instance_.courier().between_events([&](bool lacks_receipts) -> std::optional<Tally> {
    const p2p::Endpoint::Counters now = instance_.endpoint().counters();
    if (lacks_receipts || now.unfinished > 0 || instance_.callbacks().ever_added() != ever_queued)
      return {};
    return Tally{now.packets_sent - start_.packets_sent,
                 now.packets_received - start_.packets_received, ever_queued};
  });
}

Quiescence::Tally Quiescence::sum(const Tally& own) {
  std::array counts{own.sent, own.received, own.ever_queued};
  const Binding binding(*dispatcher_.group(), allreduce(counts, counts, Operator::sum));
  const auto here = instance_.calling();
  dispatcher_.run(binding.call());
  return {counts[0], counts[1], counts[2]};
}

// The first to leave may send at once, and no handler is to see that before its rank has left too.
void Quiescence::part() {
  const Binding binding(*dispatcher_.group(), barrier());
  const auto here = instance_.calling_without_callbacks();
  dispatcher_.run(binding.call());
}

void Quiescence::wait(const std::atomic<std::uint64_t>& awaited) {
  for (std::optional<Tally> last;;) {
    std::optional<Tally> own;
    instance_.wait_for_peers([&] {
      instance_.worker().flush();
      own = awaited.load(std::memory_order_acquire) == 0 ? count() : std::nullopt;
      return own.has_value();
    });
    const Tally all = sum(own.value_or(Tally()));
    if (all.sent == all.received && all == last) return part();
    last = all;
  }
}

void Quiescence::drain() {
  instance_.wait_until([&] { return count() || (instance_.endpoint().throw_if_failed(), false); });
}

}  // namespace copse::api
