#include "api/quiescence.hpp"

#include <utility>

#include "api/binding.hpp"

namespace copse::api {

Quiescence::Quiescence(Core& core, std::shared_ptr<const coll::Team> team, std::uint64_t context)
    : core_(core),
      communicator_(core.home().engine(), std::move(team), context),
      start_(core.endpoint().census()) {}

// Work passes from callbacks to commands to the endpoint, and is looked for in that order. It
// passes back only through news.
std::optional<Quiescence::Tally> Quiescence::count() {
  const std::uint64_t ever_queued = core_.callbacks().ever_added();
  if (core_.callbacks().unfinished() > 0) return {};
  core_.worker().flush();
  return core_.courier().between_news([&](bool lacks_receipts) -> std::optional<Tally> {
    const p2p::Endpoint::Census now = core_.endpoint().census();
    if (lacks_receipts || now.unfinished > 0 || core_.callbacks().ever_added() != ever_queued)
      return {};
    return Tally{now.packets_sent - start_.packets_sent,
                 now.packets_received - start_.packets_received, ever_queued};
  });
}

Quiescence::Tally Quiescence::sum(const Tally& own) {
  std::array counts{own.sent, own.received, own.ever_queued};
  const Binding binding(*communicator_.team(), allreduce(counts, counts, Operator::sum));
  const auto here = core_.calling();
  communicator_.run(binding.call());
  return {counts[0], counts[1], counts[2]};
}

// The first to leave may send at once, and no handler is to see that before its rank has left too.
void Quiescence::part() {
  const Binding binding(*communicator_.team(), barrier());
  const auto here = core_.calling_without_callbacks();
  communicator_.run(binding.call());
}

void Quiescence::wait(const std::atomic<std::uint64_t>& awaited) {
  for (std::optional<Tally> last;;) {
    std::optional<Tally> own;
    core_.wait_for_peers([&] {
      core_.worker().flush();
      own = awaited.load(std::memory_order_acquire) == 0 ? count() : std::nullopt;
      return own.has_value();
    });
    const Tally all = sum(own.value_or(Tally()));
    if (all.sent == all.received && all == last) return part();
    last = all;
  }
}

void Quiescence::drain() {
  core_.wait_until([&] { return count() || (core_.endpoint().throw_if_failed(), false); });
}

}  // namespace copse::api
