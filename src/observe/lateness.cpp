#include "observe/lateness.hpp"

#include <utility>

namespace copse::observe {
namespace {

// Batches grow by a quarter, up to the longest eager message. So whenever a job is cut short, all
// but about a fifth of its calls have been compared.
constexpr std::size_t most_batch_calls = 512;
// A batch's allreduce advances by a round whenever a later batch starts, so this is enough for any
// number of ranks.
constexpr int most_open_batches = 24;

}  // namespace

bool depends_on_all_ranks(const coll::Collective& call, int ranks) {
  if (!can_synchronise(call.op)) return false;
  if (family(call.op) == Op::reduce_scatter) return call.output.bytes() > 0;
  for (int rank = 0; call.output_starts != nullptr && rank < ranks; ++rank) {
    if (call.output_starts[rank] == call.output_starts[rank + 1]) return false;
  }
  return call.op == Op::barrier || call.bytes > 0;
}

// The state that batches share with their Lateness. A batch may outlast its communicator.
struct Lateness::SharedState {
  std::shared_ptr<profile::Ledger> ledger;
  std::uint64_t rank;
  std::uint64_t ranks;
  std::atomic<int> open_batches{0};  // orders nothing
};

struct Lateness::Sample {
  static Sample combine(Sample a, Sample b) {
    return {std::min(a.shortest, b.shortest), a.sum + b.sum};
  }

  // The least nanoseconds, with the rank that took them in the low bits. 0 leaves the call out.
  std::uint64_t shortest = 0;
  std::uint64_t sum = 0;
};

struct Lateness::Batch {
  void add_to_ledger(SharedState& shared) const {
    const auto lock = shared.ledger->lock();
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (samples[i].shortest == 0) continue;
      const std::uint64_t shortest = samples[i].shortest >> rank_bits;
      profile::Entry& entry = *own[i].entry;
      entry.compared_calls.add(1);
      entry.compared_nanoseconds.add(own[i].nanoseconds);
      entry.wait_nanoseconds.add(own[i].nanoseconds - shortest);
      if (samples[i].shortest != (shortest << rank_bits | shared.rank)) continue;
      entry.last_calls.add(1);
      entry.delay_nanoseconds.add(samples[i].sum - shared.ranks * shortest);
    }
    shared.open_batches.fetch_sub(1, std::memory_order_relaxed);
  }

  std::vector<OwnCall> own;
  std::vector<Sample> samples;
};

Lateness::Lateness(SideCollectives& side_collectives, std::shared_ptr<const coll::Group> group,
                   std::uint64_t context, std::shared_ptr<profile::Ledger> ledger)
    : side_collectives_(side_collectives),
      address_{std::move(group), mix(context, digest("lateness"))},
      shared_(new SharedState{std::move(ledger), static_cast<std::uint64_t>(address_.group->rank()),
                              static_cast<std::uint64_t>(address_.group->size())}) {}

// Even the last batch has its full length, so ranks that disagree about the calls do no harm here.
void Lateness::send_batch() {
  const auto batch = std::make_shared<Batch>();
  batch->own = std::exchange(own_, {});
  batch->samples.resize(batch_calls_);
  std::ranges::transform(batch->own, batch->samples.begin(), [rank = shared_->rank](OwnCall own) {
    return own.entry != nullptr ? Sample{own.nanoseconds << rank_bits | rank, own.nanoseconds}
                                : Sample();
  });
  shared_->open_batches.fetch_add(1, std::memory_order_relaxed);
  ++address_.number;
  side_collectives_.allreduce<Sample::combine>(
      address_, std::span(batch->samples),
      [batch, shared = shared_] { batch->add_to_ledger(*shared); });
}

// Only a rank that runs far ahead, through calls that are empty, has to wait here.
void Lateness::send_full_batch() {
  send_batch();
  batch_calls_ = std::min(batch_calls_ + divide_up<std::size_t>(batch_calls_, 4), most_batch_calls);
  const auto has_room = [&] {
    return shared_->open_batches.load(std::memory_order_relaxed) < most_open_batches;
  };
  if (!has_room()) side_collectives_.wait_until(has_room);
}

void Lateness::finish() {
  if (!own_.empty()) send_batch();
}

}  // namespace copse::observe
