#include "observe/clocks.hpp"

#include "trees/knomial.hpp"

namespace copse::observe {
namespace {

// The quickest of these round trips counts.
constexpr int round_trips = 32;
constexpr std::chrono::seconds clock_timeout(60);

class PeerClock {
 public:
  PeerClock(const Job& job, int peer) : job_(job) {
    transfer_.peer = peer;
    transfer_.tag = p2p::Tag::internal(digest("clocks"));
    transfer_.data.append({&value_, sizeof value_});
  }

  void send(Clock::duration value) {
    value_ = value;
    job_.router->send(transfer_);
    wait();
  }

  Clock::duration receive() {
    job_.router->receive(transfer_);
    wait();
    return value_;
  }

 private:
  void wait() const {
    const Clock::time_point deadline = Clock::now() + clock_timeout;
    job_.wait_until([&] {
      if (Clock::now() > deadline) {
        job_.router->abandon(
            {Fault::transport, fmt::format("rank {} does not tell its time", transfer_.peer)});
      }
      job_.router->throw_if_failed();
      return transfer_.is_done();
    });
  }

  const Job& job_;
  Clock::duration value_{};
  p2p::Transfer transfer_;
};

Clock::duration now() { return Clock::now().time_since_epoch(); }

Clock::duration lead_of_wall_clock() {
  return std::chrono::system_clock::now().time_since_epoch() - now();
}

// Cristian's method: the answer was true halfway through the round trip.
Clock::duration ask_offset(PeerClock& parent) {
  parent.receive();  // the parent is ready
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

void tell_time(PeerClock& child, Clock::duration offset) {
  child.send({});
  for (int trip = 0; trip < round_trips; ++trip) {
    child.receive();
    child.send(now() + offset);
  }
}

}  // namespace

profile::ClockReading read_clocks(const Job& job, Clock::time_point epoch) {
  Clock::duration offset = -epoch.time_since_epoch();
  if (job.router == nullptr) {
    // With no messages of copse's between all ranks, the time of day is the only common clock.
    offset = job.bootstrap.allgather(offset - lead_of_wall_clock()).front() + lead_of_wall_clock();
  } else {
    const p2p::Placement& placement = job.placement;
    const auto shares_clock = [&](int rank) {
      return placement.machine_of(rank) == placement.machine_of(job.rank());
    };
    const auto tree = trees::Knomial::binomial(job.ranks(), 0);
    if (const int rank = tree.parent(job.rank()); rank != trees::no_rank) {
      PeerClock parent(job, rank);
      offset = shares_clock(rank) ? parent.receive() : ask_offset(parent);
    }
    tree.for_each_child(job.rank(), [&](int rank) {
      PeerClock child(job, rank);
      shares_clock(rank) ? child.send(offset) : tell_time(child, offset);
    });
  }
  const Clock::time_point own = Clock::now();
  return {own, own.time_since_epoch() + offset};
}

}  // namespace copse::observe
