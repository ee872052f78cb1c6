#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/first_error.hpp"
#include "halo/script.hpp"

namespace copse::halo {

// All that a halo exchange and its reverse need, made once. A replay only follows it. For one
// thread at a time.
class Plan : Immovable {
 public:
  // Collective. It throws on all ranks or on none.
  Plan(Parley& parley, const Distribution& distribution, std::span<const Output> arrays,
       const HaloOptions& options);

  std::span<const HaloNeighbor> neighbors() const { return neighbors_; }

  // Throws if a replay of that kind cannot begin.
  void require_possible(Op op) const;
  // Once the last replay is done. Neither waits, and if one throws, the plan has failed for good.
  Progress begin(Op op, GpuStream stream);
  Progress advance();

 private:
  Progress take_steps();
  Progress guarded(auto action);

  const p2p::Endpoint& endpoint_;
  Brief brief_;
  std::deque<Link> links_;
  std::vector<HaloNeighbor> neighbors_;
  std::vector<const Cargo*> cargoes_;
  Script forwards_;
  Script backwards_;
  std::unique_ptr<gpu::Event> beginning_;  // null on the host
  FirstError failure_;
  std::uint64_t replays_ = 0;

  // Of the replay under way.
  Script* script_ = nullptr;
  GpuStream stream_ = nullptr;
  bool has_stream_begun_ = false;
  std::size_t settled_ = 0;  // cargoes
};

}  // namespace copse::halo
