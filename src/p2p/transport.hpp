#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "base/settings.hpp"
#include "base/waiting.hpp"
#include "p2p/bootstrap.hpp"
#include "p2p/endpoint.hpp"
#include "p2p/lifelines.hpp"
#include "p2p/placement.hpp"
#include "p2p/revocations.hpp"

namespace copse::p2p {

class ShmDriver;

// The ranks that a transport connects to this one.
enum class Reach : std::uint8_t { node, job };

// A job's connections: shared memory within nodes, and libfabric if there are several.
class Transport {
 public:
  // Collective over the job: it succeeds or throws on all ranks. `placement` outlives it.
  Transport(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings,
            Reach reach);

  // No message may be sent to a rank for which this is false.
  bool reaches(int rank) const { return reaches_job_ || placement_.is_neighbour(rank); }
  bool reaches_job() const { return reaches_job_; }

  Endpoint& endpoint() { return *endpoint_; }
  Doorbell& doorbell() { return *doorbell_; }
  // Of a rank of this node.
  Doorbell& doorbell_of(int rank) const;

  // Of libfabric. Both are empty if it is not in use.
  const std::string& provider() const { return provider_; }
  const std::string& interface() const { return interface_; }

  // Tells all ranks. If the endpoint has failed too, no collective can count on this rank any more,
  // and the others take it for lost.
  void revoke(const Revocation& revocation);
  void throw_if_revoked(std::uint64_t context, std::uint64_t call) const {
    revocations_.throw_if_revoked(context, call);
  }

  // Collective. A provider may lose what is in flight when it closes, so all ranks meet first.
  // After it, no rank misses this one.
  void drain(const Bootstrap& bootstrap);

 private:
  void probe(const Settings& settings);
  void watch_ranks(const Bootstrap& bootstrap, const Settings& settings);

  const Placement& placement_;
  bool reaches_job_;
  std::unique_ptr<Endpoint> endpoint_;
  const ShmDriver* shm_ = nullptr;  // the endpoint's
  Doorbell* doorbell_ = nullptr;
  std::string provider_;
  std::string interface_;
  Revocations revocations_;
  std::atomic<bool> has_told_of_failure_{false};  // orders nothing
  std::unique_ptr<Lifelines> lifelines_;          // null if they could not be made
};

}  // namespace copse::p2p
