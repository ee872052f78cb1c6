#include "p2p/interface_choice.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace copse::p2p {

std::optional<std::size_t> choose_interface(std::span<const Interfaces> offers,
                                            const Placement& placement) {
  std::map<std::uint64_t, std::set<int>> machines_with;
  for (int rank = 0; rank < placement.ranks(); ++rank) {
    for (const Interface& interface : offers[rank].all()) {
      machines_with[interface.address].insert(placement.machine_of(rank));
    }
  }
  const auto first_of = [](const Interfaces& offer, auto wanted) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_if(offer.all(), wanted);
    if (found == offer.all().end()) return {};
    return found - offer.all().begin();
  };
  const auto leads_out = [&](const Interface& interface) {
    return !interface.is_loopback &&
           (interface.address == 0 || machines_with[interface.address].size() == 1);
  };

  const Interfaces& own = offers[placement.rank()];
  if (const auto loopback = first_of(own, &Interface::is_loopback);
      loopback && placement.machine_count() == 1) {
    return loopback;
  }
  for (const Interface& candidate : offers.front().all()) {
    const auto in_subnet = [&](const Interfaces& offer) {
      return first_of(offer, [&](const Interface& interface) {
        return interface.subnet == candidate.subnet && leads_out(interface);
      });
    };
    const auto has_subnet = [&](const Interfaces& offer) { return in_subnet(offer).has_value(); };
    if (std::ranges::all_of(offers, has_subnet)) return in_subnet(own);
  }
  return first_of(own, leads_out);
}

}  // namespace copse::p2p
