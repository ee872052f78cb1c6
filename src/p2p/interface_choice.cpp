#include "p2p/interface_choice.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

namespace copse::p2p {
namespace {

// The interfaces of a rank that are still in question.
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

const Subnets::Entry* find_subnet(const Subnets& subnets, std::uint64_t subnet) {
  const auto found = std::ranges::find(subnets.all(), subnet, &Subnets::Entry::subnet);
  return found != subnets.all().end() ? &*found : nullptr;
}

const Subnets::Entry* fastest_subnet(const Subnets& subnets) {
  const Subnets::Entry* best = nullptr;
  for (const Subnets::Entry& entry : subnets.all()) {
    if (!entry.is_bridge() &&
        (best == nullptr || is_faster(entry.megabits_per_second, best->megabits_per_second)))
      best = &entry;
  }
  return best;
}

const Interface& take_turns(Candidates candidates, int turn) {
  const std::uint32_t speed = fastest_of(candidates).megabits_per_second;
  std::erase_if(candidates,
                [&](const Interface* one) { return one->megabits_per_second != speed; });
  const std::uint16_t nearest = std::ranges::min(candidates, {}, &Interface::distance)->distance;
  std::set<std::uint64_t> nics;
  Candidates equals;
  for (const Interface* const one : candidates) {
    if (one->distance == nearest && nics.insert(one->nic).second) equals.push_back(one);
  }
  return *equals[turn % equals.size()];
}

}  // namespace

Subnets Subnets::of(std::span<const Interface> own, int machine) {
  std::vector<Entry> found;
  for (const Interface& interface : own) {
    if (interface.is_loopback) continue;
    const Entry entry{interface.subnet, static_cast<std::uint32_t>(interface.address), machine,
                      interface.megabits_per_second};
    const auto known = std::ranges::find(found, entry.subnet, &Entry::subnet);
    if (known == found.end()) {
      found.push_back(entry);
    } else if (is_faster(entry.megabits_per_second, known->megabits_per_second)) {
      *known = entry;
    }
  }
  Subnets subnets;
  while (found.size() > subnets.entries.size())
    found.erase(std::prev(
        std::ranges::min_element(found.rbegin(), found.rend(), {}, &Entry::megabits_per_second)
            .base()));
  std::ranges::copy(found, subnets.entries.begin());
  subnets.count = found.size();
  return subnets;
}

Subnets Subnets::combine(const Subnets& lower, const Subnets& higher) {
  Subnets both;
  for (const Entry& first : lower.all()) {
    const Entry* const second = find_subnet(higher, first.subnet);
    if (second == nullptr) continue;
    Entry& entry = both.entries.at(both.count++) =
        first.lowest_address <= second->lowest_address ? first : *second;
    entry.megabits_per_second = std::min(first.megabits_per_second, second->megabits_per_second);
    if (first.lowest_address != 0 && first.lowest_address == second->lowest_address &&
        first.machine != second->machine)
      entry.machine = several_machines;
  }
  return both;
}

std::optional<std::size_t> choose_interface(std::span<const Interface> own, const Subnets& common,
                                            const Placement& placement, Rails rails) {
  if (const auto loopback = std::ranges::find_if(own, &Interface::is_loopback);
      loopback != own.end() && placement.machine_count() == 1) {
    return loopback - own.begin();
  }
  const Subnets::Entry* const chosen = fastest_subnet(common);
  Candidates candidates;
  for (const Interface& interface : own) {
    const Subnets::Entry* const subnet = find_subnet(common, interface.subnet);
    if (!interface.is_loopback && subnet == chosen) candidates.push_back(&interface);
  }
  if (candidates.empty()) return {};
  const bool spreads = chosen != nullptr && rails == Rails::several;
  return &(spreads ? take_turns(candidates, placement.place_on_socket()) : fastest_of(candidates)) -
         own.data();
}

}  // namespace copse::p2p
