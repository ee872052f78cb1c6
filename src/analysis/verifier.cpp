#include "analysis/verifier.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "analysis/barrier_checker.hpp"
#include "analysis/symbolic_buffers.hpp"

namespace copse::analysis {
namespace {

const coll::CostModel any_model{{1, 1}};

// Reductions get elements of several bytes, so that a cut inside one shows. Shared memory cuts only
// what is long, so there an element is as long as a publication allows, in every other scenario.
std::size_t element_bytes_for(const Algorithm& algorithm, const Nodes& nodes, bool is_long) {
  if (is_long && algorithm.op != Op::barrier && algorithm.sharing != Algorithm::Sharing::none)
    return std::bit_floor(most_published_bytes / (nodes.largest() + 1));
  return traits(algorithm.op).reduces ? 4 : 1;
}

// Caches of three ranks in NUMA nodes of two caches. The ranks are dealt to two sockets in turn, or
// else fill one after the other.
std::vector<Locality> localities_for(int ranks, bool are_dealt) {
  std::vector<Locality> localities(std::min(ranks, most_ranks_in_node));
  for (int place = 0; place < std::ssize(localities); ++place) {
    const int socket = are_dealt ? place % 2 : 2 * place / ranks;
    const int core = are_dealt ? place / 2 : place;
    localities[place] = {static_cast<std::int8_t>(socket), static_cast<std::int8_t>(core / 6),
                         static_cast<std::int16_t>(core / 3)};
  }
  return localities;
}

// The lengths of the data and of a segment, in elements.
struct Lengths {
  std::size_t data;
  std::size_t segment;
};

std::vector<Lengths> lengths_for(const Algorithm& algorithm, std::size_t ranks) {
  if (algorithm.op == Op::barrier) return {{0, 0}};
  const bool is_thorough = ranks <= thorough_ranks;
  if (traits(algorithm.op).shape != Shape::vector) {
    return is_thorough ? std::vector<Lengths>{{1, 1}, {3, 2}} : std::vector<Lengths>{{1, 1}};
  }
  // Blocks of two lengths, whole and in two segments.
  const std::size_t ragged = ranks + 3;
  if (!is_thorough)
    return {
        {ragged, algorithm.defaults.segment_bytes == Parameters::automatic ? ragged / 5 : ragged}};
  std::vector<Lengths> lengths{{ragged, ragged}, {ragged, ragged / 2}};
  // Each remainder modulo log p, and more segments than any pipeline has room for at once.
  for (const std::size_t segments : {1, 2, 3, 4, 5, 6, 61}) lengths.push_back({segments, 1});
  return lengths;
}

std::set<int> roots_for(Op op, int ranks) {
  if (!traits(op).rooted) return {0};
  if (ranks > thorough_ranks) return {ranks / 3};
  std::set<int> roots{ranks / 2, ranks - 1};
  for (int root = 0; root < (ranks <= 17 ? ranks : 2); ++root) roots.insert(root);
  return roots;
}

std::set<std::size_t> radices_for(const Algorithm& algorithm, int ranks) {
  const std::size_t usual = algorithm.defaults.radix;
  if (usual == 0 || algorithm.has_fixed_radix || ranks > thorough_ranks) return {usual};
  return {usual, 3, 10};
}

std::vector<std::vector<int>> placements_for(const Algorithm& algorithm, int ranks) {
  if (algorithm.sharing == Algorithm::Sharing::in_one_node) {
    if (ranks > most_ranks_in_node) return {};
    return {nodes_of_size(ranks, ranks)};
  }
  if (!algorithm.is_hierarchical) return {nodes_of_size(ranks, 1)};
  std::vector<int> dealt(ranks);
  std::vector<int> lopsided(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    dealt[rank] = rank % 3;
    lopsided[rank] = std::countr_zero(mix(ranks, rank)) + 8 * (rank / 128);
  }
  if (ranks > thorough_ranks) return {lopsided};
  return {nodes_of_size(ranks, 1), nodes_of_size(ranks, 2),
          nodes_of_size(ranks, ranks % 2 == 0 ? ranks : 2 * ranks / 3), dealt, lopsided};
}

void prove_results(const Scenario& scenario) {
  const SimulatedJob job(scenario);
  if (scenario.op() == Op::barrier) {
    BarrierChecker checker(job.ranks());
    simulate(job, any_model, &checker);
    checker.check_results();
  } else {
    SymbolicBuffers buffers(job);
    simulate(job, any_model, &buffers);
    buffers.check_results(scenario.plan.algorithm->order);
  }
}

void prove_cost(const Scenario& scenario) {
  const SimulatedJob job(scenario);
  const SimulationResult result = simulate(job, any_model);
  const Cost cost = scenario.plan.algorithm->cost(job.call(0));
  if (cost.is_bound ? result.rounds <= cost.rounds && result.bytes <= cost.bytes
                    : result.rounds == cost.rounds && result.bytes == cost.bytes) {
    return;
  }
  throw Flaw(
      Property::cost,
      "it takes {} rounds and puts {} bytes on the busiest link, but its cost is {}{} and {}",
      result.rounds, result.bytes, cost.is_bound ? "at most " : "", cost.rounds, cost.bytes);
}

class Verifier {
 public:
  explicit Verifier(const Algorithm& algorithm) : algorithm_(algorithm) {}

  Verdict run(std::span<const int> counts) {
    try {
      for (const int ranks : counts) try_ranks(ranks);
    } catch (const Flaw& flaw) {
      return {scenarios_, flaw, current_.describe()};
    }
    return {scenarios_};
  }

 private:
  void try_ranks(int ranks) {
    for (const std::vector<int>& labels : placements_for(algorithm_, ranks)) {
      for (const std::size_t radix : radices_for(algorithm_, ranks)) {
        for (const int root : roots_for(algorithm_.op, ranks)) {
          for (const Lengths lengths : lengths_for(algorithm_, ranks)) {
            set_scenario(labels, radix, root, lengths, true);
            prove_results(current_);
          }
        }
        // Six segments that every algorithm can cut evenly. With shared memory, costs are bounds.
        const bool shares_memory = algorithm_.sharing != Algorithm::Sharing::none;
        const std::size_t segment = shares_memory ? 100 : ranks * std::bit_ceil<std::size_t>(ranks);
        set_scenario(labels, radix, 0, {algorithm_.op == Op::barrier ? 0 : 6 * segment, segment},
                     false);
        current_.has_uneven_blocks = false;
        prove_cost(current_);
      }
    }
  }

  // The window, the in-place ranks and the cores vary pseudo-randomly, instead of multiplying the
  // scenarios.
  void set_scenario(const std::vector<int>& labels, std::size_t radix, int root, Lengths lengths,
                    bool may_be_long) {
    const std::uint64_t draw = mix(0, ++scenarios_);
    const std::size_t element_bytes =
        element_bytes_for(algorithm_, Nodes(labels), may_be_long && draw / 12 % 2 == 0);
    const Parameters& usual = algorithm_.defaults;
    const Parameters parameters{radix,
                                usual.segment_bytes == 0 ? 0 : lengths.segment * element_bytes,
                                draw % 4 == 0 ? usual.window : 1};
    current_ = {.plan = {&algorithm_, parameters},
                .node_labels = labels,
                .root = root,
                .bytes = lengths.data * element_bytes,
                .element_bytes = element_bytes,
                .has_uneven_blocks = true,
                .in_place_every = static_cast<int>(draw % 3),
                .localities = localities_for(static_cast<int>(labels.size()), draw / 24 % 2 == 0)};
  }

  const Algorithm& algorithm_;
  Scenario current_;
  int scenarios_ = 0;
};

}  // namespace

std::vector<int> rank_counts(int most) {
  std::vector<int> counts;
  for (int ranks = 2; ranks <= std::min(most, thorough_ranks); ++ranks) counts.push_back(ranks);
  for (const int ranks : {65, 100, 127, 128, 257, 1000, default_most_ranks}) {
    if (ranks < most) counts.push_back(ranks);
  }
  if (most > thorough_ranks) counts.push_back(most);
  return counts;
}

Verdict verify(const Algorithm& algorithm, std::span<const int> counts) {
  return Verifier(algorithm).run(counts);
}

}  // namespace copse::analysis
