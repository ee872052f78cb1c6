#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/immovable.hpp"
#include "base/scratch.hpp"
#include "coll/cost_model.hpp"

namespace copse::analysis {

// One collective call to be simulated.
struct Scenario {
  coll::Plan plan;
  std::vector<int> node_labels;  // one for each rank
  int root = 0;
  std::size_t bytes = 0;
  std::size_t element_bytes = 1;
  // Where the operation allows, blocks have 0, 1 or 2 times `bytes`, and neighbours form an
  // irregular graph instead of a ring.
  bool has_uneven_blocks = false;
  // A rank works in place if it may, and its number is a multiple of this. With 0, none does.
  int in_place_every = 0;
  // Of the rank at each place of any node. Without an entry, nothing is known of where it runs.
  std::vector<Locality> localities{};

  Op op() const { return plan.algorithm->op; }
  int ranks() const { return static_cast<int>(node_labels.size()); }
  std::string describe() const;
};

// Node labels that put `size` consecutive ranks on each node.
std::vector<int> nodes_of_size(int ranks, int size);

// Every rank's call and schedule for a scenario, made just as the executor makes its own.
class SimulatedJob : Immovable {
 public:
  explicit SimulatedJob(const Scenario& scenario);

  int ranks() const { return static_cast<int>(schedules_.size()); }
  const Nodes& nodes() const { return nodes_; }
  const Schedule& schedule(int rank) const { return *schedules_[rank]; }
  const Call& call(int rank) const { return schedule(rank).call; }
  bool shares_memory() const { return shares_memory_; }
  Locality locality(int rank) const {
    const std::size_t place = nodes_.place_of(rank);
    return place < localities_.size() ? localities_[place] : Locality();
  }

 private:
  Call call_for(const Scenario& scenario, int rank);
  void find_levels();
  void connect(const Scenario& scenario);
  void add_edges(const Scenario& scenario, Call& call);
  const std::size_t* add_starts(int ranks, auto bytes_of);

  Nodes nodes_;
  bool shares_memory_;
  std::vector<Locality> localities_;
  std::vector<std::optional<Levels>> levels_;  // of each node
  std::vector<Neighbors> neighbors_;
  std::vector<std::vector<std::size_t>> starts_;
  Scratch memory_;
  std::vector<const Schedule*> schedules_;
};

}  // namespace copse::analysis
