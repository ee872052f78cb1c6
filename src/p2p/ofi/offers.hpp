// The providers that copse tries, and the interfaces on which each offers an endpoint.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ofi/library.hpp"

namespace copse::p2p::ofi {

// The preferred one first.
std::vector<std::string> provider_names(const Settings& settings);

struct Offer {
  Info info;
  Interface interface;
};

// One for each address that another rank could be given, and no more than `Interfaces` holds.
std::vector<Offer> find_offers(const std::string& provider, const Settings& settings);

}  // namespace copse::p2p::ofi
