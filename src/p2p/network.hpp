// The libfabric driver as the rest of copse sees it: without libfabric's headers.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/driver.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

struct Network {
  std::unique_ptr<Driver> driver;
  std::string provider;
  std::string interface;
};

// Loads libfabric and agrees on a provider. Collective: it succeeds or throws on all ranks.
Network open_network(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings);

struct NetworkSurvey {
  struct Provider {
    std::string name;
    std::vector<std::string> interfaces;
  };
  std::string version;
  std::vector<Provider> providers;  // those that copse could use here, the preferred one first
};

// Loads libfabric, or throws.
NetworkSurvey survey_network(const Settings& settings);

}  // namespace copse::p2p
