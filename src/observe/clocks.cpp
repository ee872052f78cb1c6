#include "observe/clocks.hpp"

#include "trees/knomial.hpp"

namespace copse::observe {
namespace {

// The quickest of these round trips counts.
constexpr int round_trips = 32;
constexpr std::chrono::seconds patience_for_clocks(60);

class Line {
 public:
  Line(coll::Engine::Runtime& runtime, int peer) : runtime_(runtime) {
    transfer_.peer = peer;
    transfer_.tag = p2p::Tag::internal(digest("clocks"));
    transfer_.data.append({&value_, sizeof value_});
  }

  void send(Clock::duration value) {
    value_ = value;
    endpoint().send(transfer_);
    wait();
  }

  Clock::duration receive() {
    endpoint().receive(transfer_);
    wait();
    return value_;
  }

 private:
  p2p::Endpoint& endpoint() const { return runtime_.transport.endpoint(); }

  void wait() const {
    const Clock::time_point deadline = Clock::now() + patience_for_clocks;
    runtime_.scheduler.wait_until(runtime_.transport.doorbell(), [&] {
      if (Clock::now() > deadline) {
        endpoint().abandon(
            {Fault::transport, fmt::format("rank {} does not tell its time", transfer_.peer)});
      }
      endpoint().throw_if_failed();
      return transfer_.is_done();
    });
  }

  coll::Engine::Runtime& runtime_;
  Clock::duration value_{};
  p2p::Transfer transfer_;
};

Clock::duration now() { return Clock::now().time_since_epoch(); }

Clock::duration lead_of_wall_clock() {
  return std::chrono::system_clock::now().time_since_epoch() - now();
}

// Cristian's method: the answer was true halfway through the round trip.
Clock::duration ask_offset(Line& parent) {
  parent.receive();  // it is ready
  Clock::duration quickest = Clock::duration::max();
  Clock::duration offset{};
  for (int trip = 0; trip < round_trips; ++trip) {
    const Clock::duration asked = now();
    parent.send({});
    const Clock::duration told = parent.receive();
    const Clock::duration took = now() - asked;
    if (took >= quickest) continue;
    quickest = took;
    offset = told - (asked + took / 2);
  }
  return offset;
}

void tell_time(Line& child, Clock::duration offset) {
  child.send({});
  for (int trip = 0; trip < round_trips; ++trip) {
    child.receive();
    child.send(now() + offset);
  }
}

}  // namespace

profile::ClockReading read_clocks(const coll::Engine& engine, Clock::time_point epoch) {
  Clock::duration offset = -epoch.time_since_epoch();
  coll::Engine::Runtime* const runtime = engine.runtime();
  if (runtime == nullptr || engine.leaves_network_to_mpi()) {
    // With no messages of copse's between all ranks, the time of day is the only common clock.
    offset =
        engine.bootstrap().allgather(offset - lead_of_wall_clock()).front() + lead_of_wall_clock();
  } else {
    const p2p::Placement& placement = engine.placement();
    const auto shares_clock = [&](int rank) {
      return placement.machine_of(rank) == placement.machine_of(engine.rank());
    };
    const auto tree = trees::Knomial::binomial(engine.ranks(), 0);
    if (const int rank = tree.parent(engine.rank()); rank != trees::no_rank) {
      Line parent(*runtime, rank);
      offset = shares_clock(rank) ? parent.receive() : ask_offset(parent);
    }
    tree.for_each_child(engine.rank(), [&](int rank) {
      Line child(*runtime, rank);
      shares_clock(rank) ? child.send(offset) : tell_time(child, offset);
    });
  }
  const Clock::time_point own = Clock::now();
  return {own, own.time_since_epoch() + offset};
}

}  // namespace copse::observe
