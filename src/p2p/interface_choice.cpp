#include "p2p/interface_choice.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>
#include <vector>

namespace copse::p2p {
namespace {

// Those of a rank's interfaces that are still in question.
using Candidates = std::vector<const Interface*>;

// Virtual NICs often tell no speed. Such a NIC neither beats an earlier one nor loses to a later.
bool is_faster(std::uint32_t megabits, std::uint32_t than) { return than != 0 && megabits > than; }

const Interface& fastest_of(const Candidates& candidates) {
  const Interface* fastest = candidates.front();
  for (const Interface* const other : candidates) {
    if (is_faster(other->megabits_per_second, fastest->megabits_per_second)) fastest = other;
  }
  return *fastest;
}

// For each rank, the interfaces that can lead to another machine.
std::vector<Candidates> leading_out(std::span<const Interfaces> offers,
                                    const Placement& placement) {
  std::map<std::uint64_t, std::set<int>> machines_with;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    for (const Interface& interface : offers[rank].all()) {
      machines_with[interface.address].insert(placement.machine_of(rank));
    }
  }
  std::vector<Candidates> all(offers.size());
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    for (const Interface& interface : offers[rank].all()) {
      if (!interface.is_loopback &&
          (interface.address == 0 || machines_with[interface.address].size() == 1)) {
        all[rank].push_back(&interface);
      }
    }
  }
  return all;
}

Candidates in_subnet(Candidates candidates, std::uint64_t subnet) {
  std::erase_if(candidates, [&](const Interface* one) { return one->subnet != subnet; });
  return candidates;
}

// The speed of the slowest rank in the subnet. Empty if some rank is not in it.
std::optional<std::uint32_t> subnet_speed(std::span<const Candidates> all, std::uint64_t subnet) {
  std::uint32_t slowest = std::numeric_limits<std::uint32_t>::max();
  for (const Candidates& of_rank : all) {
    const Candidates members = in_subnet(of_rank, subnet);
    if (members.empty()) return {};
    slowest = std::min(slowest, fastest_of(members).megabits_per_second);
  }
  return slowest;
}

std::optional<std::uint64_t> fastest_common_subnet(std::span<const Candidates> all) {
  std::optional<std::uint64_t> best;
  std::uint32_t best_speed = 0;
  for (const Interface* const interface : all.front()) {
    const auto speed = subnet_speed(all, interface->subnet);
    if (!speed || (best && !is_faster(*speed, best_speed))) continue;
    best = interface->subnet;
    best_speed = *speed;
  }
  return best;
}

// Replays the choices of the machine's earlier ranks, and then makes this rank's.
const Interface& spread_over_nics(std::span<const Candidates> all, std::uint64_t subnet,
                                  const Placement& placement) {
  std::map<std::uint64_t, int> ranks_on;
  for (int rank = 0;; ++rank) {
    if (placement.machine_of(rank) != placement.machine_of(placement.rank())) continue;
    Candidates members = in_subnet(all[rank], subnet);
    const std::uint32_t speed = fastest_of(members).megabits_per_second;
    std::erase_if(members, [&](const Interface* one) { return one->megabits_per_second != speed; });
    const Interface* const chosen = std::ranges::min(members, {}, [&](const Interface* one) {
      return std::pair(one->distance, ranks_on[one->nic]);
    });
    if (rank == placement.rank()) return *chosen;
    ++ranks_on[chosen->nic];
  }
}

}  // namespace

std::optional<std::size_t> choose_interface(std::span<const Interfaces> offers,
                                            const Placement& placement, Rails rails) {
  const std::span<const Interface> own = offers[placement.rank()].all();
  if (const auto loopback = std::ranges::find_if(own, &Interface::is_loopback);
      loopback != own.end() && placement.machine_count() == 1) {
    return loopback - own.begin();
  }
  const std::vector<Candidates> all = leading_out(offers, placement);
  const Candidates& candidates = all[placement.rank()];
  if (candidates.empty()) return {};
  const auto subnet = fastest_common_subnet(all);
  if (!subnet) return &fastest_of(candidates) - own.data();
  if (rails == Rails::one) return &fastest_of(in_subnet(candidates, *subnet)) - own.data();
  return &spread_over_nics(all, *subnet, placement) - own.data();
}

}  // namespace copse::p2p
