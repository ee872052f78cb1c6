#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>

#include "base/posix.hpp"
#include "coll/shm/dispatch.hpp"
#include "support/canonical_sum.hpp"

namespace copse::test {

// All ranks of a node in one process, so that a test decides which of them moves next.
class StagedNode : Immovable {
 public:
  using SharedSegment = coll::shm::SharedSegment;

  // A barrier, a bcast, a scatter, an alltoall, or a sum of doubles.
  struct Step {
    Op op;
    int root = 0;
    std::size_t count = 0;
  };

  explicit StagedNode(const std::vector<Locality>& places, bool is_crowded = false)
      : mapping_(places.size() * sizeof(SharedSegment)), ranks_(places.size()) {
    std::vector<SharedSegment*> segments(places.size());
    for (int rank = 0; rank < ranks(); ++rank)
      segments[rank] = reinterpret_cast<SharedSegment*>(segment_of(rank).data());
    // Some ranks spoil the lines that they have read, whatever the processor.
    for (int rank = 0; rank < ranks(); ++rank)
      channels_
          .emplace_back(rank, places,
                        coll::shm::Channel::Options{.hands_lines_back = rank % 3 != 1,
                                                    .is_crowded = is_crowded})
          .open(segments);
  }

  int ranks() const { return static_cast<int>(ranks_.size()); }
  std::span<std::byte> memory() const { return {mapping_.data(), ranks() * sizeof(SharedSegment)}; }
  std::span<std::byte> segment_of(int rank) const {
    return memory().subspan(rank * sizeof(SharedSegment), sizeof(SharedSegment));
  }

  std::size_t steps_done_by(int rank) const { return ranks_[rank].steps_done; }
  std::size_t bytes_folded_by(int rank) const { return ranks_[rank].folded_bytes; }
  int wrong_results() const {
    int sum = 0;
    for (const Rank& rank : ranks_) sum += rank.wrong_results;
    return sum;
  }

  // Before the first step: as if so many rounds had gone before.
  void skip_rounds(std::uint64_t rounds) {
    for (const coll::shm::Channel& channel : channels_) channel.own().finished = rounds;
  }

  // Lets a rank get on with its next step of `program`, as far as it can without the others.
  Progress advance(int rank, std::span<const Step> program) {
    Rank& own = ranks_[rank];
    if (own.steps_done == program.size()) return Progress::none;
    const Step& step = program[own.steps_done];
    if (!own.advance) begin(rank, step);
    const Progress progress = own.advance();
    if (progress != Progress::done) return progress;
    own.advance = nullptr;
    own.wrong_results += is_right(rank, step) ? 0 : 1;
    ++own.steps_done;
    return progress;
  }

 private:
  struct Rank {
    std::vector<double> data;
    std::vector<double> blocks;  // one for each rank, if this rank gives that many
    datav::Reduction sum;
    mutable std::size_t folded_bytes = 0;
    coll::Collective call;
    std::function<Progress()> advance;
    std::size_t steps_done = 0;
    int wrong_results = 0;
  };

  static void add_and_count(const std::byte* left, const std::byte* right, std::byte* out,
                            std::size_t bytes, const void* rank) {
    static const auto sum = datav::builtin_reduction(Operator::sum, Scalar::float64);
    sum.fold(left, right, out, bytes);
    static_cast<const Rank*>(rank)->folded_bytes += bytes;
  }

  void begin(int rank, const Step& step) {
    Rank& own = ranks_[rank];
    own.sum = {add_and_count, &own, sizeof(double), true};
    own.data.resize((step.op == Op::alltoall ? ranks() : 1) * step.count);
    for (std::size_t i = 0; i < step.count; ++i) own.data[i] = term(rank, own.steps_done + i);
    const datav::View view(own.data.data(), own.data.size() * sizeof(double));
    const bool in_place = traits(step.op).reduces && !takes_all_blocks(step.op);
    own.call = {step.op,
                in_place,
                step.root,
                step.count * sizeof(double),
                view,
                view,
                traits(step.op).reduces ? &own.sum : nullptr};
    if (takes_all_blocks(step.op) && (step.op != Op::scatter || rank == step.root)) {
      own.blocks.resize(ranks() * step.count);
      for (std::size_t i = 0; i < own.blocks.size(); ++i)
        own.blocks[i] = term(rank, own.steps_done + i);
      own.call.input = {own.blocks.data(), own.blocks.size() * sizeof(double)};
    }
    coll::shm::dispatch(channels_[rank], own.call, [&](auto make) {
      const std::shared_ptr<decltype(make(own.call))> machine(new auto(make(own.call)));
      own.advance = [machine] { return machine->advance(); };
    });
  }

  // All ranks of a large node would compute each anew.
  double sum_at(std::size_t at) const {
    static thread_local std::map<int, std::vector<double>> all;
    std::vector<double>& sums = all[ranks()];
    while (sums.size() <= at) sums.push_back(canonical_sum(0, ranks(), false, sums.size()));
    return sums[at];
  }

  double expected(int rank, const Step& step, std::size_t position) const {
    const std::size_t at = ranks_[rank].steps_done + position % step.count +
                           (takes_all_blocks(step.op) ? rank * step.count : 0);
    if (traits(step.op).reduces) return sum_at(at);
    return term(step.op == Op::alltoall ? static_cast<int>(position / step.count) : step.root, at);
  }

  bool is_right(int rank, const Step& step) const {
    const Rank& own = ranks_[rank];
    if (step.op == Op::reduce && rank != step.root) return true;
    for (std::size_t i = 0; i < own.data.size(); ++i) {
      if (own.data[i] != expected(rank, step, i)) return false;
    }
    return true;
  }

  Mapping mapping_;
  std::deque<coll::shm::Channel> channels_;
  std::vector<Rank> ranks_;
};

using Program = std::vector<StagedNode::Step>;

}  // namespace copse::test
