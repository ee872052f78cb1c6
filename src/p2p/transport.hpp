#pragma once

#include <memory>
#include <string>

#include "base/settings.hpp"
#include "base/waiting.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/endpoint.hpp"
#include "p2p/lifelines.hpp"
#include "p2p/placement.hpp"

namespace copse::p2p {

class ShmDriver;

// A job's connections: shared memory within nodes, and libfabric if there are several.
class Transport {
 public:
  // Collective over the job: it succeeds or throws on all ranks.
  Transport(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings);

  Endpoint& endpoint() { return *endpoint_; }
  Doorbell& doorbell() { return *doorbell_; }
  // Of a rank of this node.
  Doorbell& doorbell_of(int rank) const;

  // The libfabric provider; empty on one node.
  const std::string& provider() const { return provider_; }

  // Collective. A provider may lose what is in flight when it closes, so all ranks meet first.
  // After it, no rank misses this one.
  void drain(const Bootstrap& bootstrap);

 private:
  void probe(const Placement& placement, const Settings& settings, const std::string& interface);
  void watch_ranks(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings,
                   const std::string& interface);

  std::unique_ptr<Endpoint> endpoint_;
  const ShmDriver* shm_ = nullptr;  // the endpoint's
  Doorbell* doorbell_ = nullptr;
  std::string provider_;
  std::unique_ptr<Lifelines> lifelines_;  // null if they could not be made
};

}  // namespace copse::p2p
