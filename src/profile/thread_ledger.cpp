#include "profile/thread_ledger.hpp"

#include <utility>
#include <vector>

#include "profile/report.hpp"

namespace copse::profile {

// Sites are located outside the lock, since that takes one of the dynamic linker's.
void ThreadLedger::add_to(Report& report, Locator& locator) const {
  Rank& own = report.by_rank.front();
  const auto cell_of = [&](int rank) { return rank - rank % report.ranks_per_cell(); };
  std::vector<std::pair<Call, Block>> rows;
  {
    const std::scoped_lock lock(mutex_);
    for (const auto& [call, sums] : calls_) {
      rows.emplace_back(call, Block{.calls = sums.calls.value(),
                                    .bytes = sums.bytes.value(),
                                    .seconds = sums.nanoseconds.seconds()});
    }
    for (const auto& [peer, sums] : peers_) {
      if (const double seconds = sums.awaited_nanoseconds.seconds(); seconds > 0)
        own.awaited[peer] += seconds;
      if (const std::uint64_t bytes = sums.sent_bytes.value())
        report.traffic[{cell_of(own.rank), cell_of(peer)}] += bytes;
      if (const std::uint64_t bytes = sums.fetched_bytes.value())
        report.traffic[{cell_of(peer), cell_of(own.rank)}] += bytes;
    }
  }
  for (const auto& [call, block] : rows) {
    Key key = locator.key_of(call.site);
    key.op = op_of(call.function);
    key.call_class = key_of(call.call_class);
    add(report.stacks[key], block);
    own.classes[key.call_class] += block.seconds;
  }
}

}  // namespace copse::profile
