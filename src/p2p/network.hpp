// The libfabric driver as the rest of copse sees it: without libfabric's headers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/settings.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/driver.hpp"
#include "p2p/failure_detector.hpp"
#include "p2p/greetings.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// An open provider, over which nothing has been sent yet.
struct Network {
  std::unique_ptr<Driver> driver;
  std::string provider;
  std::string interface;
  Greetings greetings;
  // Null on all ranks if any has no failure detector, or no socket for it.
  std::optional<FailureDetector::Sockets> sockets;
  std::optional<Error> socket_error;
};

// Loads libfabric and agrees on a provider. Collective: it succeeds or throws on all ranks. It
// costs two collectives of the bootstrap's, unless the ranks' preferred providers differ or do not
// open.
Network open_network(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings, Rails rails, bool has_detector);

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
