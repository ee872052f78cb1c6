// Long reductions in shared memory. The vector goes in batches, and each rank folds one slice of a
// batch for all. So all ranks work at once, and each copies or folds about three vectors' worth,
// however many they are.
#pragma once

#include "coll/algorithms/exchange.hpp"

namespace copse::coll {

// One batch, in a team. Its first ranks each fold a slice.
class SlicedBatch {
 public:
  SlicedBatch(const Call& call, Team team, std::size_t slice_bytes, std::size_t batch_bytes)
      : call_(call),
        team_(team),
        folders_{0, static_cast<int>(divide_up(batch_bytes, slice_bytes))},
        slice_bytes_(slice_bytes) {}

  // For a batch that is spread over `size` ranks. A short slice would be mostly the cost of its
  // flag.
  static std::size_t slice_bytes_for(const Call& call, std::size_t batch_bytes, std::size_t size,
                                     std::size_t least_bytes = 512) {
    const std::size_t unit = slice_unit_bytes(call);
    return divide_up(std::max(divide_up(batch_bytes, size), least_bytes), unit) * unit;
  }

  // Of `bytes` in `batches`, where `readers` get the totals.
  static MemoryCost cost(std::size_t size, std::size_t bytes, std::size_t batches,
                         std::size_t slice_bytes, std::size_t readers) {
    const std::size_t folders = divide_up(divide_up(bytes, batches), slice_bytes);
    const std::size_t folded = (size - 1) * std::min(bytes, batches * slice_bytes);
    return {2 * batches, batches * (size - 1 + folders), 2 * bytes - bytes / size + folded,
            batches * folders * (size - 1 + readers), (2 * (size - 1) + readers) * bytes};
  }

  trees::RankRange all() const { return {0, static_cast<int>(team_.ranks.size())}; }
  bool folds() const { return folders_.contains(team_.place); }
  Region own_slice(const Region& batch) const { return slice(batch, team_.place); }

  void publish_operands(const Region& batch, Steps& steps) const {
    operands().publish(steps, [&](int folder) { return slice(batch, folder); });
  }
  // In the round after that.
  void fold(const Region& batch, const Region& total, Steps& steps) const {
    operands().reduce(steps, true, own_slice(batch), total);
  }
  void publish_folded(const Region& result, trees::RankRange readers, Steps& steps) const {
    totals(readers).publish(steps, [&](int) { return own_slice(result); });
  }

  // Those two in one round. Only `readers` need have a `result`.
  void publish_total(const Region& batch, const Region& result, trees::RankRange readers,
                     Steps& steps) const {
    if (!folds()) return;
    if (readers.contains(team_.place)) {
      fold(batch, own_slice(result), steps);
      return publish_folded(result, readers, steps);
    }
    fold(batch, Call::shared(0, own_slice(batch).run.bytes), steps);
    steps.publish(team_.ranks.subspan(readers.first, readers.size));
  }

  void read_totals(const Region& result, trees::RankRange readers, bool is_previous,
                   Steps& steps) const {
    totals(readers).read(steps, is_previous, [&](int folder) { return slice(result, folder); });
  }

  // For a scan, in place of the totals. A folder publishes its slice of every rank's inclusive
  // prefix, and each rank reads the prefix that ends `back` places before it.
  void publish_prefixes(const Region& batch, const Region& result, int back, Steps& steps) const {
    if (!folds()) return;
    const Region own = own_slice(batch);
    const auto prefix = [&](int place) {
      return Call::shared(place * slice_bytes_, own.run.bytes);
    };
    for (int place = 0; place < all().size - back; ++place) {
      place == team_.place
          ? steps.copy(own, prefix(place))
          : steps.read(team_.ranks[place], operands().source(place, true), prefix(place));
      if (place > 0) steps.prepend(prefix(place - 1), prefix(place));
    }
    if (team_.place >= back) steps.copy(prefix(team_.place - back), own_slice(result));
    steps.publish(team_.ranks);
  }
  void read_prefixes(const Region& result, int back, Steps& steps) const {
    for (int i = 1; i <= folders_.size && team_.place >= back; ++i) {
      const int folder = (team_.place + i) % folders_.size;
      if (folder == team_.place) continue;
      steps.read(team_.ranks[folder],
                 {.offset_bytes = (team_.place - back) * slice_bytes_, .is_last_use = true},
                 slice(result, folder));
    }
  }

 private:
  Region slice(const Region& batch, int place) const {
    return call_.excerpt(batch, place * slice_bytes_, slice_bytes_);
  }
  Exchange operands() const {
    return {call_, team_, all(), folders_, Exchange::Kind::personal, slice_bytes_};
  }
  Exchange totals(trees::RankRange readers) const {
    return {call_, team_, folders_, readers, Exchange::Kind::common, slice_bytes_};
  }

  const Call& call_;
  Team team_;
  trees::RankRange folders_;
  std::size_t slice_bytes_;
};

// Reduce and allreduce: a reduce-scatter and a gather or allgather of each batch. A rank publishes
// the next batch before it reads the totals of the last.
class ShmSliced : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const ShmSliced schedule(call);
    MemoryCost memory = SlicedBatch::cost(call.ranks, call.bytes, schedule.batches_.count,
                                          schedule.slice_bytes_, schedule.readers_.size);
    if (call.levels != nullptr) memory.crossing_bytes = call.ranks * call.bytes;
    return {.rounds = schedule.rounds(),
            .path = {},
            .is_bound = true,
            .memory = executor_start + memory};
  }

  int rounds() const override { return 2 * batches_.count + 1; }

  void emit(int round, Steps& steps) const override {
    const int newest = round / 2;
    if (round % 2 == 1)
      return batch(newest).publish_total(operand(newest), result(newest), readers_, steps);
    if (newest < batches_.count) batch(newest).publish_operands(operand(newest), steps);
    if (newest > 0) batch(newest - 1).read_totals(result(newest - 1), readers_, true, steps);
  }

 private:
  Region operand(int number) const { return batches_.slice(call, call.contribution(), number); }
  Region result(int number) const { return batches_.slice(call, call.result(), number); }
  SlicedBatch batch(int number) const {
    return {call, Team::of_node(call), slice_bytes_, result(number).run.bytes};
  }

  Pieces batches_{call, call.bytes, 1, call.parameters.segment_bytes};
  std::size_t slice_bytes_ = SlicedBatch::slice_bytes_for(call, batches_.slice_bytes, call.ranks);
  trees::RankRange readers_ =
      call.op == Op::reduce ? trees::RankRange{call.root, 1} : trees::RankRange{0, call.ranks};
};

}  // namespace copse::coll
