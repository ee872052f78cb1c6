#include "analysis/simulation.hpp"

#include <algorithm>
#include <optional>

#include "analysis/flaw.hpp"
#include "coll/hazards.hpp"

namespace copse::analysis {
namespace {

using Kind = Step::Kind;

// One direction of a link.
struct Port {
  double free_at = 0;
  std::size_t bytes = 0;
};

struct Duplex {
  Port out;
  Port in;
};

class Simulation {
 public:
  Simulation(const SimulatedJob& job, const coll::CostModel& model, Listener* listener)
      : job_(job),
        model_(model),
        listener_(listener),
        firsts_(job.ranks() + 1),
        clocks_(job.ranks()),
        node_links_(job.nodes().count()),
        rank_links_(job.ranks()) {}

  SimulationResult run() {
    for (int rank = 0; rank < job_.ranks(); ++rank) {
      rounds_.push_back(job_.schedule(rank).rounds());
      if (rounds_[rank] == rounds_[0] || is_among_neighbors(job_.call(rank).op)) continue;
      throw Flaw(Property::matching, "ranks 0 and {} count their rounds differently", rank);
    }
    const int rounds = std::ranges::max(rounds_);
    for (round_ = 0; round_ < rounds; ++round_) {
      gather_steps();
      match_messages();
      perform();
    }
    result_.seconds = std::ranges::max(clocks_);
    for (const Duplex& link : node_links_) {
      result_.bytes = std::max({result_.bytes, link.out.bytes, link.in.bytes});
    }
    return result_;
  }

 private:
  enum class State : std::uint8_t { waiting, arrived, finished };

  struct Entry : RankStep {
    State state = State::waiting;
    Entry* partner = nullptr;
    double end_seconds = 0;
  };

  std::span<Entry> entries_of(int rank) {
    return std::span(entries_).subspan(firsts_[rank], firsts_[rank + 1] - firsts_[rank]);
  }
  std::span<Entry> before(const Entry& entry) {
    return entries_of(entry.rank).first(entry.number - firsts_[entry.rank]);
  }

  void gather_steps() {
    entries_.clear();
    for (int rank = 0; rank < job_.ranks(); ++rank) {
      steps_.clear();
      if (round_ < rounds_[rank]) job_.schedule(rank).emit(round_, steps_);
      for (const Step& step : steps_.all()) {
        entries_.push_back({{rank, static_cast<int>(entries_.size()), step}});
      }
      firsts_[rank + 1] = entries_.size();
    }
  }

  void match_messages() {
    for (Entry& entry : entries_) {
      if (entry.step.kind == Kind::send) match(entry);
      if (entry.step.kind == Kind::receive) check_is_apart(entry);
    }
    for (const Entry& entry : entries_) {
      if (entry.step.is_local() || entry.partner != nullptr) continue;
      throw Flaw(Property::matching,
                 "in round {}, rank {} waits for a message that rank {} does not send", round_,
                 entry.rank, entry.step.peer);
    }
  }

  void match(Entry& send) {
    const int peer = send.step.peer;
    const bool is_peer = peer >= 0 && peer < job_.ranks() && peer != send.rank;
    const std::span<Entry> theirs = is_peer ? entries_of(peer) : std::span<Entry>();
    const auto receive = std::ranges::find_if(theirs, [&](const Entry& entry) {
      return entry.step.kind != Kind::send && !entry.step.is_local() &&
             entry.step.peer == send.rank;
    });
    if (receive == theirs.end() || receive->partner != nullptr) {
      throw Flaw(Property::matching,
                 "in round {}, rank {} sends {} message that rank {} does not receive", round_,
                 send.rank, receive == theirs.end() ? "a" : "a second", peer);
    }
    if (bytes_of(send) != bytes_of(*receive)) {
      throw Flaw(Property::matching, "in round {}, rank {} sends {} bytes where rank {} expects {}",
                 round_, send.rank, bytes_of(send), peer, bytes_of(*receive));
    }
    send.partner = &*receive;
    receive->partner = &send;
  }

  std::size_t bytes_of(const Entry& entry) const {
    return job_.call(entry.rank).bytes_of(entry.step.message());
  }

  // A round's messages are in flight together, so a receive must not overlap an earlier one's
  // buffer.
  void check_is_apart(const Entry& receive) {
    for (const Entry& earlier : before(receive)) {
      if (earlier.step.kind != Kind::send && earlier.step.kind != Kind::receive) continue;
      if (!coll::overlap(job_.call(receive.rank), receive.step.into, earlier.step.message()))
        continue;
      throw Flaw(
          Property::buffers,
          "in round {}, rank {} receives from rank {} into memory that its message {} rank {} uses",
          round_, receive.rank, receive.step.peer, earlier.step.kind == Kind::send ? "to" : "from",
          earlier.step.peer);
    }
  }

  void perform() {
    for (bool moved = true; moved;) {
      moved = false;
      for (Entry& entry : entries_) moved |= entry.state != State::finished && attempt(entry);
    }
    for (const Entry& entry : entries_) {
      if (entry.state != State::finished && entry.step.kind == Kind::send) {
        throw Flaw(Property::progress,
                   "in round {}, the message from rank {} to rank {} waits for ever", round_,
                   entry.rank, entry.step.peer);
      }
      clocks_[entry.rank] = std::max(clocks_[entry.rank], entry.end_seconds);
    }
    if (listener_ != nullptr) listener_->on_round_end();
  }

  // The time at which all steps that `entry` must follow are over. Empty if one is unfinished.
  std::optional<double> clear_at(const Entry& entry) {
    double seconds = clocks_[entry.rank];
    for (const Entry& earlier : before(entry)) {
      if (!coll::must_follow(job_.call(entry.rank), entry.step, earlier.step)) continue;
      if (earlier.state != State::finished) return {};
      seconds = std::max(seconds, earlier.end_seconds);
    }
    return seconds;
  }

  bool attempt(Entry& entry) {
    const bool is_work = entry.step.is_local() || entry.state == State::arrived;
    if (!is_work && entry.step.kind != Kind::send) return false;
    const std::optional<double> ready = clear_at(entry);
    if (!ready) return false;
    if (is_work) {
      entry.end_seconds = std::max(entry.end_seconds, *ready);
      if (listener_ != nullptr) listener_->on_work(entry);
    } else {
      Entry& receive = *entry.partner;
      const bool lands_apart = receive.step.reduces_message();
      const std::optional<double> posted = lands_apart ? clocks_[receive.rank] : clear_at(receive);
      if (!posted) return false;
      transmit(entry, receive, std::max(*ready, *posted));
      receive.state = lands_apart ? State::arrived : State::finished;
    }
    entry.state = State::finished;
    return true;
  }

  void transmit(Entry& send, Entry& receive, double start_seconds) {
    const int from = job_.nodes().node_of(send.rank);
    const int to = job_.nodes().node_of(receive.rank);
    Port& out = from == to ? rank_links_[send.rank].out : node_links_[from].out;
    Port& in = from == to ? rank_links_[receive.rank].in : node_links_[to].in;
    const std::size_t bytes = bytes_of(send);
    const double seconds = (from == to ? model_.node : model_.network).seconds({1, bytes});
    send.end_seconds = out.free_at = std::max(start_seconds, out.free_at) + seconds;
    receive.end_seconds = in.free_at = std::max(out.free_at, in.free_at + seconds);
    out.bytes += bytes;
    in.bytes += bytes;
    result_.rounds = round_ + 1;
    if (listener_ != nullptr) listener_->on_message(round_, send, receive);
  }

  const SimulatedJob& job_;
  const coll::CostModel& model_;
  Listener* listener_;
  std::vector<int> rounds_;  // of each rank
  int round_ = 0;
  Steps steps_;
  std::vector<Entry> entries_;       // of this round, by rank
  std::vector<std::size_t> firsts_;  // the index of each rank's first entry
  std::vector<double> clocks_;       // when each rank finished the last round
  std::vector<Duplex> node_links_;
  std::vector<Duplex> rank_links_;  // through shared memory
  SimulationResult result_;
};

}  // namespace

SimulationResult simulate(const SimulatedJob& job, const coll::CostModel& model,
                          Listener* listener) {
  return Simulation(job, model, listener).run();
}

}  // namespace copse::analysis
