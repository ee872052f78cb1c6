#include "analysis/cast.hpp"

#include <fmt/format.h>

#include "coll/rules.hpp"

namespace copse::analysis {

std::string Scenario::describe() const {
  std::string text = fmt::format("{} ranks on {} nodes, root {}, {} bytes, {}", ranks(),
                                 Nodes(node_labels).count(), root, bytes,
                                 coll::format_parameters(*plan.algorithm, plan.parameters));
  if (has_uneven_blocks && !has_equal_blocks(op())) text += ", uneven blocks";
  if (in_place_every > 0 && works_in_place(op())) text += ", in place";
  return text;
}

std::vector<int> nodes_of_size(int ranks, int size) {
  std::vector<int> labels(ranks);
  for (int rank = 0; rank < ranks; ++rank) labels[rank] = rank / size;
  return labels;
}

Cast::Cast(const Scenario& scenario) : nodes_(scenario.node_labels) {
  const Algorithm& algorithm = *scenario.plan.algorithm;
  std::byte* const memory = memory_.reserve(scenario.ranks() * algorithm.schedule_bytes);
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    schedules_.push_back(
        algorithm.build(memory + rank * algorithm.schedule_bytes, call_for(scenario, rank)));
  }
}

const std::size_t* Cast::add_starts(int ranks, auto bytes_of) {
  std::vector<std::size_t>& starts = starts_.emplace_back(ranks + 1);
  for (int rank = 0; rank < ranks; ++rank) starts[rank + 1] = starts[rank] + bytes_of(rank);
  return starts.data();
}

Call Cast::call_for(const Scenario& scenario, int rank) {
  const Op op = scenario.op();
  const int ranks = scenario.ranks();
  const bool has_all = !traits(op).rooted || rank == scenario.root;
  Call call{.op = op,
            .ranks = ranks,
            .rank = rank,
            .root = scenario.root,
            .bytes = scenario.bytes,
            .element_bytes = scenario.element_bytes,
            .in_place = scenario.in_place_every > 0 && rank % scenario.in_place_every == 0 &&
                        has_all && works_in_place(op) && op != Op::bcast,
            .parameters = scenario.plan.parameters,
            .nodes = &nodes_};
  if (!scenario.has_uneven_blocks || has_equal_blocks(op)) return call;

  const auto between = [&](int from, int to) { return mix(from, to) % 3 * scenario.bytes; };
  const auto block = [&](int owner) { return between(owner, owner); };
  if (family(op) == Op::alltoall) {
    call.input_starts = add_starts(ranks, [&](int to) { return between(rank, to); });
    call.output_starts = add_starts(ranks, [&](int from) { return between(from, rank); });
  } else if (has_all) {
    const bool is_input = family(op) == Op::scatter || op == Op::reduce_scatter;
    (is_input ? call.input_starts : call.output_starts) =
        starts_.empty() ? add_starts(ranks, block) : starts_.front().data();
  } else {
    call.bytes = block(rank);
  }
  return call;
}

}  // namespace copse::analysis
