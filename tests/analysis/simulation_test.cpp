#include "analysis/simulation.hpp"

#include "coll/selector.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace analysis;

double simulated_seconds(const coll::Plan& plan, const std::vector<int>& labels, std::size_t bytes,
                         const coll::CostModel& model) {
  return simulate(SimulatedJob(
                      {.plan = plan, .node_labels = labels, .bytes = bytes, .element_bytes = 8}),
                  model)
      .seconds;
}

}  // namespace

TEST_CASE("simulated times are the textbook's") {
  const coll::Catalogue catalogue;
  const auto time_of = [&](Op op, const char* name, int ranks, std::size_t segment_bytes) {
    const Algorithm& algorithm = catalogue.find(op, name);
    const Parameters parameters{algorithm.defaults.radix, segment_bytes, 1};
    return simulated_seconds({&algorithm, parameters}, nodes_of_size(ranks, 1), 5600,
                             {.network = {3, 1}, .memory = {.core_bytes_per_second = 1}});
  };
  CHECK(time_of(Op::bcast, "binomial", 8, mib) == 3 * (3 + 5600));
  CHECK(time_of(Op::bcast, "pipeline", 7, 560) == (10 + 5) * (3 + 560));
  CHECK(time_of(Op::bcast, "circulant", 7, 560) == (10 + 2) * (3 + 560));
  CHECK(time_of(Op::allreduce, "ring", 7, mib) == 12 * (3 + 800) + 6 * 800);  // with the folds
  // The latencies of one round's messages overlap, but for a gap of a quarter each.
  CHECK(time_of(Op::bcast, "knomial", 4, mib) == 3 + 2 * 0.75 + 3 * 5600);
  CHECK(time_of(Op::gather, "linear", 7, 0) == 6 * (3 + 5600));
}

TEST_CASE("on 4 nodes of 8 ranks, a node sends at most 4 messages in a short call") {
  struct Counter final : Listener {
    void on_message(const RankStep& send, const RankStep& receive) override {
      if (labels[send.rank] != labels[receive.rank]) ++sent.at(labels[send.rank]);
    }
    std::vector<int> labels;
    std::array<int, 4> sent{};
  };
  std::vector<int> dealt(32);
  for (int rank = 0; rank < 32; ++rank) dealt[rank] = rank % 4;
  const coll::Selector selector(Settings::load({}));
  for (const std::vector<int>& labels : {nodes_of_size(32, 8), dealt}) {
    const Nodes nodes(labels);
    for (const OpTraits& op : all_ops) {
      // A relay would hold up empty blocks, or could not fold ranks that do not follow each other.
      // An alltoallv also takes the messages of an allreduce.
      if (coll::skips_empty_blocks(op.op) || (is_scan(op.op) && labels == dealt)) continue;
      const coll::Plan plan =
          selector
              .choose({.op = op.op, .ranks = 32, .bytes = 8, .element_bytes = 8, .nodes = &nodes})
              .plan;
      Counter counter;
      counter.labels = labels;
      simulate(SimulatedJob({.plan = plan, .node_labels = labels, .bytes = 8, .element_bytes = 8}),
               selector.model(), &counter);
      INFO(op.name, " by ", plan.algorithm->name);
      CHECK(std::ranges::max(counter.sent) <= 4);
    }
  }
}

TEST_CASE("what `auto` picks by formula is close to the best in simulation") {
  const coll::Selector selector(Settings::load({}));
  for (const OpTraits& op : all_ops) {
    for (const auto [ranks, per_node] : {std::array{2, 1}, {7, 1}, {32, 1}, {8, 2}, {48, 8}}) {
      for (const std::size_t bytes : {std::size_t{8}, 8 * kib, 4 * mib}) {
        const std::vector<int> labels = nodes_of_size(ranks, per_node);
        const Nodes nodes(labels);
        const coll::Situation situation{
            .op = op.op, .ranks = ranks, .bytes = bytes, .element_bytes = 8, .nodes = &nodes};
        const coll::Plan picked = selector.choose(situation).plan;
        if (picked.algorithm->lengths != Algorithm::Lengths::own) continue;  // it decides later
        const double seconds = simulated_seconds(picked, labels, bytes, selector.model());
        for (const Algorithm& rival : selector.catalogue().of(op.op)) {
          if (rival.build == nullptr || selector.obstacle(rival, situation) != nullptr ||
              rival.lengths != Algorithm::Lengths::own)
            continue;
          INFO(op.name, " of ", bytes, " bytes on ", ranks, " ranks, ", per_node,
               " a node: ", picked.algorithm->name, " against ", rival.name);
          const coll::Plan plan = selector.model().settle(rival, rival.defaults, situation.call());
          CHECK(seconds <= 1.5 * simulated_seconds(plan, labels, bytes, selector.model()));
        }
      }
    }
  }
}

}  // namespace copse::test
