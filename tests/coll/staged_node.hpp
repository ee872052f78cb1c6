#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "coll/executor.hpp"
#include "coll/flat.hpp"
#include "coll/machine_work.hpp"
#include "coll/trial.hpp"
#include "launch/shared_bootstrap.hpp"
#include "support/arena_arrays.hpp"
#include "trees/levels.hpp"

namespace copse::test {

// All ranks of a node in one process, so that a test decides which of them moves next. They share
// one arena, so beyond the first few they borrow their ring buffers.
class StagedNode : Immovable {
 public:
  struct Step {
    Op op;
    int root = 0;
    std::size_t bytes = 0;
    std::string_view algorithm = "shm_flat";
  };

  explicit StagedNode(const std::vector<Locality>& localities)
      : members_(localities.size()), nodes_(members_) {
    if (ranks() > Levels::most_flat_ranks) levels_ = trees::levels_of(nodes_.by_node(), localities);
    std::vector<node::Channel::Peer> peers(ranks());
    for (int rank = 0; rank < ranks(); ++rank) peers[rank] = {rank, 0};
    // Some ranks spoil the lines that they have read, whatever the processor.
    for (int rank = 0; rank < ranks(); ++rank)
      ranks_.emplace_back().channel = std::make_unique<node::Channel>(
          runtime_.router()->directory(), 1, peers, rank, rank % 3 != 1);
  }

  int ranks() const { return static_cast<int>(members_.size()); }
  std::size_t steps_done_by(int rank) const { return ranks_[rank].steps_done; }
  int wrong_results() const {
    int sum = 0;
    for (const Rank& rank : ranks_) sum += rank.wrong_results;
    return sum;
  }

  // Before the first step: a rank has its buffers in the arena in one of so many steps.
  void share_buffers(std::uint64_t period) {
    sharing_period_ = period;
    allocate_from(runtime_.router()->directory().arena());
  }

  // As if the rank's call had failed.
  void give_up(int rank) { ranks_[rank].work.reset(); }

  // Before the first step: as if so many rounds had gone before.
  void skip_rounds(std::uint64_t rounds) {
    for (Rank& rank : ranks_) rank.channel->finish(rounds);
  }

  // Lets a rank get on with its next step of `program`, as far as it can without the others.
  Progress advance(int rank, std::span<const Step> program) {
    Rank& own = ranks_[rank];
    if (own.steps_done == program.size()) return Progress::none;
    if (!own.work) begin(rank, program[own.steps_done]);
    const Progress progress = own.work->advance();
    if (progress != Progress::done) return progress;
    own.work.reset();
    own.wrong_results += own.trial->is_right() ? 0 : 1;
    ++own.steps_done;
    return progress;
  }

 private:
  struct Rank {
    std::unique_ptr<node::Channel> channel;
    coll::WorkspacePool workspaces;
    std::unique_ptr<Trial> trial;
    std::unique_ptr<coll::Work> work;
    std::size_t steps_done = 0;
    int wrong_results = 0;
  };

  // Where the flat kernel could run a call, some ranks leave it to the executor all the same.
  void begin(int rank, const Step& step) {
    Rank& own = ranks_[rank];
    const std::uint64_t draw = mix(rank, own.steps_done);
    own.trial = std::make_unique<Trial>(
        ranks(), rank,
        Trial::Shape{.op = step.op,
                     .root = step.root,
                     .bytes = step.bytes,
                     .in_place = draw % 2 == 0,
                     .has_gaps = draw % 7 == 0,
                     .seed = static_cast<int>(own.steps_done),
                     .is_shared = sharing_period_ > 0 && draw / 7 % sharing_period_ == 0});
    const coll::Collective& call = own.trial->collective();
    const Algorithm& algorithm = runtime_.selector().catalogue().find(step.op, step.algorithm);
    const coll::Choice choice{runtime_.selector().model().settle(
        algorithm, algorithm.defaults, {.op = step.op, .bytes = call.bytes})};
    const coll::Route route{.router = *runtime_.router(),
                            .members = members_,
                            .nodes = nodes_,
                            .rank = rank,
                            .context = 1,
                            .call_number = own.steps_done,
                            .levels = levels_ ? &*levels_ : nullptr};
    if (draw % 5 != 0 && coll::Flat::runs(choice.plan, ranks(), call)) {
      own.work = std::make_unique<coll::MachineWork<coll::Flat>>(
          call, choice, route,
          [&](const auto& given) { return coll::Flat(*own.channel, given, false); });
      return;
    }
    own.work = std::make_unique<coll::MachineWork<coll::Executor>>(
        call, choice, route, [&](const auto& given) {
          return coll::Executor(given, choice.plan, route, own.workspaces,
                                coll::Turn(*own.channel));
        });
  }

  launch::SharedBootstrap bootstrap_{1};
  runtime::Runtime runtime_{bootstrap_.bootstrap(0), Settings()};
  std::vector<int> members_;  // all are the one rank of that runtime
  Nodes nodes_;
  std::optional<Levels> levels_;
  std::uint64_t sharing_period_ = 0;
  std::deque<Rank> ranks_;
};

using Program = std::vector<StagedNode::Step>;

}  // namespace copse::test
