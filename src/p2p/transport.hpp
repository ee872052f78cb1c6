#pragma once

#include <memory>
#include <string>

#include "base/settings.hpp"
#include "base/waiting.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/endpoint.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

// A job's connections: shared memory within nodes, and libfabric if there are several.
class Transport {
 public:
  // Collective over the job: it succeeds or throws on all ranks.
  Transport(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings);

  Endpoint& endpoint() { return *endpoint_; }
  Doorbell& doorbell() { return *doorbell_; }

  // The libfabric provider; empty on one node.
  const std::string& provider() const { return provider_; }

  // Collective. A provider may lose what is in flight when it closes, so all ranks meet first.
  void drain(const Bootstrap& bootstrap);

 private:
  void probe(const Placement& placement, const Settings& settings, const std::string& interface);

  std::unique_ptr<Endpoint> endpoint_;
  Doorbell* doorbell_ = nullptr;
  std::string provider_;
};

}  // namespace copse::p2p
