#include "analysis/simulated_job.hpp"

#include <fmt/format.h>

#include <array>

#include "coll/rules.hpp"
#include "trees/levels.hpp"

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

SimulatedJob::SimulatedJob(const Scenario& scenario)
    : nodes_(scenario.node_labels),
      shares_memory_(scenario.plan.algorithm->sharing != Algorithm::Sharing::none),
      localities_(scenario.localities),
      levels_(nodes_.count()) {
  const Algorithm& algorithm = *scenario.plan.algorithm;
  if (shares_memory_) find_levels();
  if (is_among_neighbors(scenario.op())) connect(scenario);
  std::byte* const memory = memory_.reserve(scenario.ranks() * algorithm.schedule_bytes);
  for (int rank = 0; rank < scenario.ranks(); ++rank) {
    schedules_.push_back(
        algorithm.build(memory + rank * algorithm.schedule_bytes, call_for(scenario, rank)));
  }
}

void SimulatedJob::find_levels() {
  localities_.resize(std::max<std::size_t>(localities_.size(), nodes_.largest()));
  for (int node = 0; node < nodes_.count(); ++node) {
    if (nodes_.size(node) <= Levels::most_flat_ranks) continue;
    levels_[node] = trees::levels_of(
        nodes_.by_node().subspan(nodes_.start(node), nodes_.size(node)), localities_);
  }
}

const std::size_t* SimulatedJob::add_starts(int ranks, auto bytes_of) {
  std::vector<std::size_t>& starts = starts_.emplace_back(ranks + 1);
  for (int rank = 0; rank < ranks; ++rank) starts[rank + 1] = starts[rank] + bytes_of(rank);
  return starts.data();
}

// In the irregular graph a rank has up to four edges to nearby ranks, including repeated edges and
// loops.
void SimulatedJob::connect(const Scenario& scenario) {
  const int ranks = scenario.ranks();
  std::vector<std::vector<int>> sources(ranks);
  std::vector<std::vector<int>> destinations(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    for (std::uint64_t edge = 0; edge < mix(ranks, rank) % 5; ++edge) {
      const int peer = Ring{ranks, rank}.ahead(static_cast<int>(mix(rank, edge) % 3));
      destinations[rank].push_back(peer);
      sources[peer].push_back(rank);
    }
  }
  for (int rank = 0; rank < ranks; ++rank) {
    const Ring ring{ranks, rank};
    neighbors_.push_back(scenario.has_uneven_blocks
                             ? Neighbors::of_graph(sources[rank], destinations[rank])
                             : Neighbors::of_grid(std::array{ring.behind(1), ring.ahead(1)}));
  }
}

void SimulatedJob::add_edges(const Scenario& scenario, Call& call) {
  const bool gathers = family(call.op) == Op::neighbor_allgather;
  const auto along = [&](int from, int to, int number) {
    const std::uint64_t key = gathers ? mix(from, 0) : mix(mix(from, to), number);
    return (scenario.has_uneven_blocks ? key % 3 : 1) * scenario.bytes;
  };
  const Neighbors& own = neighbors_[call.rank];
  call.neighbors = &own;
  call.bytes = along(call.rank, 0, 0);
  call.input_starts = add_starts(static_cast<int>(own.destinations.size()), [&](int i) {
    return along(call.rank, own.destinations[i].peer, own.destinations[i].number);
  });
  call.output_starts = add_starts(static_cast<int>(own.sources.size()), [&](int i) {
    return along(own.sources[i].peer, call.rank, own.sources[i].number);
  });
}

Call SimulatedJob::call_for(const Scenario& scenario, int rank) {
  const Algorithm::Lengths lengths = scenario.plan.algorithm->lengths;
  const Op op = lengths == Algorithm::Lengths::padded ? family(scenario.op()) : scenario.op();
  const std::optional<Levels>& levels = levels_[nodes_.node_of(rank)];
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
            .nodes = &nodes_,
            .levels = levels ? &*levels : nullptr};
  if (is_among_neighbors(op)) add_edges(scenario, call);
  if (!scenario.has_uneven_blocks || has_equal_blocks(op) || is_among_neighbors(op)) return call;

  const auto between = [&](int from, int to) { return mix(from, to) % 3 * scenario.bytes; };
  const auto block = [&](int owner) { return between(owner, owner); };
  if (lengths == Algorithm::Lengths::longest) call.bytes = 2 * scenario.bytes;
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
