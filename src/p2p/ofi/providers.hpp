// The providers that copse tries, and the interfaces on which each can open an endpoint.
#pragma once

#include <string>
#include <vector>

#include "base/settings.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ofi/library.hpp"

namespace copse::p2p::ofi {

// The preferred provider comes first.
std::vector<std::string> provider_names(const Settings& settings);

struct ProviderInterface {
  Info info;
  Interface interface;
};

// The provider's interfaces on this machine: one for each address that another rank could use.
std::vector<ProviderInterface> find_interfaces(const std::string& provider,
                                               const Settings& settings);

}  // namespace copse::p2p::ofi
