#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/machine.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"

namespace copse::p2p {

// What each rank tells the others about where it runs.
struct Whereabouts {
  // In a job of so many ranks.
  static Whereabouts here(int ranks);

  std::uint64_t machine = 0;
  CoreSet cores;
  std::int64_t core_quota = 0;  // 0: none
  Locality locality{};          // only in a job that is large enough to need it
};

// Which ranks share a node. A node is a machine, unless the settings cut machines into several.
class Placement {
 public:
  Placement(int rank, std::span<const Whereabouts> all, const Settings& settings);

  int rank() const { return rank_; }
  int ranks() const { return static_cast<int>(nodes_.size()); }

  // Nodes and machines are numbered in the order of their first ranks.
  int node_of(int rank) const { return nodes_[rank]; }
  int machine_of(int rank) const { return machines_[rank]; }
  Locality locality_of(int rank) const { return localities_[rank]; }
  int node_count() const { return static_cast<int>(leaders_.size()); }
  int machine_count() const { return machine_count_; }
  int leader_of(int node) const { return leaders_[node]; }
  bool is_neighbour(int rank) const { return node_of(rank) == node_of(rank_); }

  // Among the ranks of its machine.
  int place_on_machine() const;

  // Whether this machine has more ranks than cores for them.
  bool is_crowded() const { return crowded_; }

 private:
  int rank_;
  std::vector<int> nodes_;
  std::vector<int> machines_;
  std::vector<Locality> localities_;
  std::vector<int> leaders_;
  int machine_count_ = 0;
  bool crowded_ = false;
};

}  // namespace copse::p2p
