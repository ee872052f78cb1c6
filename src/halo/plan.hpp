#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/first_error.hpp"
#include "halo/script.hpp"

namespace copse::halo {

// A persistent halo exchange and its reverse. The constructor makes all routes, buffers and steps,
// so that a replay (one run of either kind) only follows them. For one thread at a time.
class Plan : Immovable {
 public:
  // Collective. Throws on all ranks or on none.
  Plan(SetupComm& setup, const Distribution& distribution, std::span<const Output> arrays,
       const HaloOptions& options);

  std::span<const HaloNeighbor> neighbors() const { return neighbors_; }

  // Throws if a replay of that kind cannot begin.
  void require_possible(Op op) const;
  // Call begin() only once the last replay is done, and then advance() until this one is. Neither
  // waits. If either throws, the plan cannot be used again.
  Progress begin(Op op, GpuStream stream);
  Progress advance();

 private:
  Progress take_steps();
  Progress guarded(auto action);

  const p2p::Endpoint& endpoint_;
  PlanArgs args_;
  std::deque<Link> links_;
  std::vector<HaloNeighbor> neighbors_;
  std::vector<const TileWork*> tile_work_;
  Script forwards_;
  Script backwards_;
  std::unique_ptr<gpu::Event> beginning_;  // null on the host
  FirstError failure_;
  std::uint64_t replays_ = 0;

  // The state of the replay under way.
  Script* script_ = nullptr;
  GpuStream stream_ = nullptr;
  bool has_stream_begun_ = false;
  std::size_t settled_ = 0;  // how many of `tile_work_`, from the front, have settled
};

}  // namespace copse::halo
