// Schedules for large nodes that go in two steps, so that a rank polls about the square root of
// their flags, and little data leaves a cache.
#pragma once

#include <optional>

#include "coll/algorithms/shm_sliced.hpp"

namespace copse::coll {

// The reduction of one batch, on a node with Levels. Each team of level 0 first reduce-scatters it.
// The ranks of a column then hold the same part, which they reduce slice by slice, and the teams
// gather the totals. A node with one level has one team, and columns of one rank.
class GridBatch {
 public:
  static constexpr int rounds = 4;

  // `top` gets the result, or all ranks if it is null.
  GridBatch(const Call& call, std::size_t bytes, std::optional<int> top)
      : call_(call),
        top_(top),
        team_(call.team(0, call.rank)),
        position_(position_in(team_, call.rank)),
        columns_(call.levels != nullptr ? std::ssize(call.levels->columns) : std::ssize(team_)),
        in_team_(call, {team_, position_}, part_bytes(call, bytes, columns_), bytes) {}

  // Teams are taken to have `team_size` ranks.
  static MemoryCost cost(const Call& call, std::size_t team_size, std::size_t bytes,
                         std::size_t batches, bool is_for_all) {
    const auto teams = divide_up<std::size_t>(call.nodes->largest(), team_size);
    const std::size_t part = part_bytes(call, divide_up(bytes, batches), team_size);
    const std::size_t parts = divide_up(divide_up(bytes, batches), part);
    MemoryCost in_team =
        SlicedBatch::cost(team_size, bytes, batches, part, is_for_all ? team_size : 1);
    MemoryCost in_column = SlicedBatch::cost(teams, std::min(bytes, batches * part), batches,
                                             part_bytes(call, part, teams), is_for_all ? teams : 1);
    in_team.all_flags *= teams;
    in_team.all_bytes *= teams;
    in_column.all_flags *= parts;
    in_column.all_bytes *= parts;
    in_column.crossing_bytes = in_column.all_bytes / 2;
    return in_team + in_column;
  }

  // Every rank needs room for a `sum` as long as the batch.
  void emit(int round, const Region& operand, const Region& sum, Steps& steps) const {
    const Ranks top_team = top_ ? call_.team(0, *top_) : team_;
    const trees::RankRange readers =
        top_ ? trees::RankRange{position_in(top_team, *top_), 1} : in_team_.all();
    if (round == 0) return in_team_.publish_operands(operand, steps);
    if (round == 1) in_team_.fold(operand, in_team_.own_slice(sum), steps);
    if (round < 3 && in_team_.folds())
      return reduce_in_column(round, in_team_.own_slice(sum), top_team, steps);
    if (round < 3 || top_team.data() != team_.data()) return;
    in_team_.publish_folded(sum, readers, steps);
    in_team_.read_totals(sum, readers, false, steps);
  }

 private:
  // Of one of `count` parts. They may be short, since few ranks meet in each step.
  static std::size_t part_bytes(const Call& call, std::size_t whole, std::size_t count) {
    return SlicedBatch::slice_bytes_for(call, whole, count, 2 * cache_line_bytes);
  }
  static int position_in(Ranks ranks, int rank) {
    return static_cast<int>(std::ranges::find(ranks, rank) - ranks.begin());
  }

  void reduce_in_column(int round, const Region& part, Ranks top_team, Steps& steps) const {
    if (call_.levels == nullptr) return;
    const Ranks column = call_.levels->columns[position_];
    const SlicedBatch batch(call_, {column, position_in(column, call_.rank)},
                            part_bytes(call_, part.run.bytes, column.size()), part.run.bytes);
    if (round == 1) return batch.publish_operands(part, steps);
    const trees::RankRange readers =
        top_ ? trees::RankRange{position_in(column, top_team[position_]), 1} : batch.all();
    batch.publish_total(part, part, readers, steps);
    batch.read_totals(part, readers, false, steps);
  }

  const Call& call_;
  std::optional<int> top_;
  Ranks team_;
  int position_;
  std::size_t columns_;
  SlicedBatch in_team_;
};

// Reduce and allreduce, batch by batch. Four hops for a batch.
class ShmGridReduce : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const ShmGridReduce schedule(call);
    return {.rounds = schedule.rounds(),
            .path = {},
            .is_bound = true,
            .memory = executor_start + GridBatch::cost(call, call.team(0, 0).size(), call.bytes,
                                                       schedule.batches_.count,
                                                       call.op == Op::allreduce)};
  }

  int rounds() const override { return batches_.count * GridBatch::rounds; }
  std::size_t scratch_bytes() const override { return has_result() ? 0 : batches_.slice_bytes; }

  void emit(int round, Steps& steps) const override {
    const Region operand = batches_.slice(call, call.contribution(), round / GridBatch::rounds);
    const Region sum = has_result() ? batches_.slice(call, call.result(), round / GridBatch::rounds)
                                    : call.scratch(0, operand.run.bytes);
    GridBatch(call, operand.run.bytes,
              call.op == Op::reduce ? std::optional(call.root) : std::nullopt)
        .emit(round % GridBatch::rounds, operand, sum, steps);
  }

 private:
  bool has_result() const { return call.op == Op::allreduce || call.rank == call.root; }

  Pieces batches_{call, call.bytes, 1, call.parameters.segment_bytes};
};

// Allgather. The ranks stand in about as many rows as each row has ranks. They gather within their
// rows, and then read each other row from its first rank. Best for short blocks.
class ShmGridAllgather : public Schedule {
 public:
  using Schedule::Schedule;

  static Cost cost(const Call& call) {
    const ShmGridAllgather schedule(call);
    const std::size_t flags = schedule.width_ + schedule.rows_;
    const std::size_t bytes = (call.ranks + schedule.width_ + 1) * call.bytes;
    return {.rounds = schedule.rounds(),
            .path = {},
            .is_bound = true,
            .memory = executor_start +
                      MemoryCost{2, flags, bytes, call.ranks * flags, call.ranks * bytes}};
  }

  int rounds() const override { return blocks_.count + whole_rows_.count; }

  void emit(int round, Steps& steps) const override {
    const trees::RankRange own = row(call.rank / width_);
    if (round < blocks_.count) {
      const Exchange in_row(call, Team::of_node(call), own, own, Exchange::Kind::common,
                            blocks_.slice_bytes);
      const auto slice = [&](int rank) {
        return blocks_.slice(call, call.output_blocks(rank), round);
      };
      const Region given = blocks_.slice(call, call.own_block(), round);
      in_row.publish(steps, [&](int) { return given; });
      steps.copy(given, slice(call.rank));
      return in_row.read(steps, false, slice);
    }
    const auto slice = [&](trees::RankRange ranks) {
      return whole_rows_.slice(call, call.output_blocks(ranks.first, ranks.size),
                               round - blocks_.count);
    };
    if (call.rank == own.first) {
      steps.copy(slice(own), Call::shared(0, slice(own).run.bytes));
      steps.publish(call.node_ranks());
    }
    for (int i = 1; i < rows_; ++i) {
      const trees::RankRange other = row((call.rank / width_ + i) % rows_);
      if (slice(other).run.bytes > 0) steps.read(other.first, {}, slice(other));
    }
  }

 private:
  trees::RankRange row(int number) const {
    return {number * width_, std::min(width_, call.ranks - number * width_)};
  }

  int width_ = 1 << divide_up(log_up(call.ranks), 2);
  int rows_ = divide_up(call.ranks, width_);
  std::size_t longest_bytes_ = longest_block_bytes(call);
  Pieces blocks_{call, longest_bytes_};
  Pieces whole_rows_{call, width_* longest_bytes_};
};

}  // namespace copse::coll
