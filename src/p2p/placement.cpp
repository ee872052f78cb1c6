#include "p2p/placement.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "trees/hierarchy.hpp"

namespace copse::p2p {

Whereabouts Whereabouts::here(int ranks) {
  Whereabouts where{machine_id(), allowed_cores(), copse::core_quota().value_or(0)};
  if (ranks > trees::Hierarchy::most_flat_ranks) where.locality = Topology().locate(where.cores);
  return where;
}

Placement::Placement(int rank, std::span<const Whereabouts> all, const Settings& settings)
    : rank_(rank) {
  struct Machine {
    int number;
    int ranks = 0;
    int open_node = 0;
    CoreSet cores{};
  };
  const int node_size = settings.network_only ? 1 : settings.ranks_per_node;
  std::map<std::uint64_t, Machine> machines;
  for (const Whereabouts& where : all) {
    const auto [entry, is_new] =
        machines.try_emplace(where.machine, Machine{static_cast<int>(machines.size())});
    Machine& machine = entry->second;
    if (is_new || (node_size > 0 && machine.ranks % node_size == 0)) {
      machine.open_node = node_count();
      leaders_.push_back(ranks());
    }
    ++machine.ranks;
    machine.cores |= where.cores;
    nodes_.push_back(machine.open_node);
    machines_.push_back(machine.number);
    localities_.push_back(where.locality);
  }
  machine_count_ = static_cast<int>(machines.size());
  const Machine& own = machines.at(all[rank].machine);
  const std::int64_t quota = all[rank].core_quota;
  crowded_ = std::cmp_greater(own.ranks, own.cores.count()) || (quota > 0 && own.ranks > quota);
}

int Placement::place_on_machine() const {
  return static_cast<int>(
      std::count(machines_.begin(), machines_.begin() + rank_, machines_[rank_]));
}

}  // namespace copse::p2p
