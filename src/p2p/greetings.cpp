#include "p2p/greetings.hpp"

#include <set>
#include <utility>

#include "copse/ring.hpp"

namespace copse::p2p {

Greetings Greetings::of(const Placement& placement, std::span<const std::uint32_t> nics) {
  Greetings greetings;
  const Ring nodes{placement.node_count(), placement.node_of(placement.rank())};
  if (placement.leader_of(nodes.origin) == placement.rank()) {
    greetings.to.push_back(placement.leader_of(nodes.next()));
    greetings.from.push_back(placement.leader_of(nodes.previous()));
  }

  std::set<std::pair<int, std::uint32_t>> seen;
  std::vector<int> first_on_machine;
  std::vector<int> first_on_nic;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    const int machine = placement.machine_of(rank);
    if (std::cmp_equal(machine, first_on_machine.size())) first_on_machine.push_back(rank);
    if (seen.emplace(machine, nics[rank]).second) first_on_nic.push_back(rank);
  }
  greetings.has_several_rails = first_on_nic.size() > first_on_machine.size();
  if (!greetings.has_several_rails) return greetings;
  for (const int to : first_on_nic) {
    const int from = first_on_machine[(placement.machine_of(to) + 1) % placement.machine_count()];
    if (placement.node_of(from) == placement.node_of(to)) continue;
    if (from == placement.rank()) greetings.to.push_back(to);
    if (to == placement.rank()) greetings.from.push_back(from);
  }
  return greetings;
}

}  // namespace copse::p2p
