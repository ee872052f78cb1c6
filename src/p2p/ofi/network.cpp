// Finds the provider and interfaces that all ranks can use, and opens the driver on them.
#include "p2p/network.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ofi/offers.hpp"
#include "p2p/ofi/ofi_driver.hpp"
#include "p2p/ofi/rail_check.hpp"
#include "p2p/ofi/rxm.hpp"

namespace copse::p2p {
namespace {

using ofi::Library;
using ofi::Offer;

// ofi_rxm pins its buffers when a connection is made, and retries for ever if it cannot.
void check_room_to_pin(const fi_info& info, int ranks) {
  if (!ofi::rxm::is_on_verbs(info)) return;
  const std::size_t needed = ofi::rxm::pinned_bytes(ranks) + ofi::OfiDriver::pinned_bytes;
  if (const auto room = pinnable_bytes(); room && *room < needed) {
    fail(Fault::transport, "it needs {} MiB of locked memory, and `ulimit -l` leaves {} MiB",
         divide_up(needed, mib), *room / mib);
  }
}

// Collective. Opens a driver on each rank's `info`.
Network connect_ranks(const Bootstrap& bootstrap, const Settings& settings, const fi_info& info) {
  struct Card {
    ofi::Port::Address address;
    std::uint64_t key;
    bool is_pinning_limited;
  };
  std::optional<ofi::Port> port;
  Card own{};
  bootstrap.together([&] {
    check_room_to_pin(info, bootstrap.ranks);
    port.emplace(Library::get().copy(info), settings.ofi_register, bootstrap.ranks);
    own = {port->address(), random_word(), port->registers() && pinnable_bytes()};
  });
  const std::vector<Card> cards = bootstrap.allgather(own);

  Network network;
  network.provider = info.fabric_attr->prov_name;
  network.interface = info.domain_attr->name;
  bootstrap.together([&] {
    std::vector<ofi::Port::Address> addresses(cards.size());
    std::ranges::transform(cards, addresses.begin(), &Card::address);
    port->connect(addresses);
    const auto pinning = std::ranges::any_of(cards, &Card::is_pinning_limited)
                             ? ofi::Pinning::at_start_only
                             : ofi::Pinning::on_demand;
    network.driver = std::make_unique<ofi::OfiDriver>(std::move(*port), cards.front().key, pinning);
  });
  return network;
}

// Collective. `offers` are this rank's, of a provider that all ranks have.
Network open_provider(const Bootstrap& bootstrap, const Placement& placement,
                      const Settings& settings, const std::vector<Offer>& offers) {
  Interfaces own;
  for (const Offer& offer : offers) own.entries.at(own.count++) = offer.interface;
  const std::vector<Interfaces> all = bootstrap.allgather(own);
  const auto choose = [&](Rails rails) -> const Offer& {
    auto choice = choose_interface(all, placement, rails);
    if (!choice && !settings.ofi_interface.empty()) choice = 0;  // the user knows better
    bootstrap.together([&] {
      if (!choice) fail(Fault::transport, "no network interface leads to the other nodes");
    });
    return offers[choice.value_or(0)];
  };

  const Offer& spread = choose(Rails::several);
  Network network = connect_ranks(bootstrap, settings, *spread.info);
  if (ofi::are_rails_joined(bootstrap, placement, *network.driver, spread.interface.nic,
                            settings.connect_limit)) {
    return network;
  }
  network.driver.reset();
  if (bootstrap.rank == 0) {
    notice(
        fmt::format("some NICs did not answer over {}, so each machine uses only one. "
                    "COPSE_OFI_INTERFACE names it, and saves this wait",
                    network.provider));
  }
  return connect_ranks(bootstrap, settings, *choose(Rails::one).info);
}

}  // namespace

Network open_network(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings) {
  const std::vector<std::string> names = ofi::provider_names(settings);
  std::string first_failure;
  for (const std::string& name : names) {
    std::vector<Offer> offers;
    bootstrap.together([&] {
      Library::get(bootstrap.ranks);
      offers = ofi::find_offers(name, settings);
    });
    if (std::ranges::count(bootstrap.allgather(offers.size()), 0) > 0) continue;
    try {
      Network network = open_provider(bootstrap, placement, settings, offers);
      if (!first_failure.empty() && bootstrap.rank == 0)
        notice(fmt::format("{}. So copse uses {}", first_failure, network.provider));
      return network;
    } catch (const Error& cause) {
      if (first_failure.empty())
        first_failure = fmt::format("cannot use the provider {}: {}", name, cause.what());
    }
  }
  if (!first_failure.empty()) throw Error(Fault::transport, first_failure);
  fail(Fault::transport, "no libfabric provider ({}) works on all ranks{}. `copse info` lists them",
       fmt::join(names, ", "),
       settings.ofi_interface.empty() ? "" : " with COPSE_OFI_INTERFACE=" + settings.ofi_interface);
}

NetworkSurvey survey_network(const Settings& settings) {
  NetworkSurvey survey{Library::get().version(), {}};
  for (const std::string& name : ofi::provider_names(settings)) {
    const std::vector<Offer> offers = ofi::find_offers(name, settings);
    if (offers.empty()) continue;
    auto& provider = survey.providers.emplace_back();
    provider.name = offers.front().info->fabric_attr->prov_name;
    for (const Offer& offer : offers) {
      const char* const domain = offer.info->domain_attr->name;
      if (std::ranges::count(provider.interfaces, domain) == 0)
        provider.interfaces.emplace_back(domain);
    }
  }
  return survey;
}

}  // namespace copse::p2p
