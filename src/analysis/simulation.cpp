#include "analysis/simulation.hpp"

#include <algorithm>
#include <deque>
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
        timelines_(job.ranks()),
        memory_(job, model.memory),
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
    result_.seconds = memory_.least_seconds();
    for (const Timeline& timeline : timelines_)
      result_.seconds = std::max({result_.seconds, timeline.round_end, timeline.admitted});
    result_.memory = memory_.counts();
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
    const Entry* gate = nullptr;  // the rank's last step in shared memory before this one
    bool follows_others = false;  // the rank has an earlier step in this round that is not
  };

  struct PastStep {
    Step step;
    int round;
    double end_seconds;
  };

  // One rank's clocks.
  struct Timeline {
    double round_end = 0;       // of the last round's steps outside shared memory
    double admitted = 0;        // the end of its last step in shared memory
    double core_free = 0;       // the end of its last copy or fold outside shared memory
    std::deque<PastStep> open;  // steps of earlier rounds that end after `admitted`
  };

  std::span<Entry> entries_of(int rank) {
    return std::span(entries_).subspan(firsts_[rank], firsts_[rank + 1] - firsts_[rank]);
  }
  // Empty if all of them are in shared memory.
  std::span<Entry> before(const Entry& entry) {
    return entries_of(entry.rank)
        .first(entry.follows_others ? entry.number - firsts_[entry.rank] : 0);
  }

  void gather_steps() {
    entries_.clear();
    for (int rank = 0; rank < job_.ranks(); ++rank) {
      steps_.clear();
      if (round_ < rounds_[rank]) job_.schedule(rank).emit(round_, steps_);
      for (const Step& step : steps_.all()) {
        entries_.push_back({{rank, static_cast<int>(entries_.size()), step, round_}});
      }
      firsts_[rank + 1] = entries_.size();
      if (!steps_.all().empty()) memory_.declare(round_, rank, steps_.all());
      memory_.check_loans(round_, rank, steps_.all(), round_ == rounds_[rank] - 1);
    }
    for (std::size_t i = 1; i < entries_.size(); ++i) {
      const Entry& last = entries_[i - 1];
      if (last.rank != entries_[i].rank) continue;
      const bool is_shared = last.step.uses_shared_memory();
      entries_[i].gate = is_shared ? &last : last.gate;
      entries_[i].follows_others = last.follows_others || !is_shared;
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
    }
    for (const Entry& entry : entries_) {
      if (entry.state != State::finished) {
        throw Flaw(Property::progress, "in round {}, rank {} waits for ever in shared memory",
                   round_, entry.rank);
      }
      if (!entry.step.uses_shared_memory()) retire(entry);
    }
    if (listener_ != nullptr) listener_->on_round_end();
  }

  void retire(const Entry& entry) {
    Timeline& timeline = timelines_[entry.rank];
    timeline.round_end = std::max(timeline.round_end, entry.end_seconds);
    if (!job_.shares_memory()) return;
    std::deque<PastStep>& open = timeline.open;
    open.push_back({entry.step, round_, entry.end_seconds});
    const auto is_window_full = [&] {
      std::size_t rounds = 1;
      for (std::size_t i = 1; i < open.size(); ++i)
        rounds += open[i].round != open[i - 1].round ? 1 : 0;
      return rounds > job_.call(entry.rank).parameters.window;
    };
    for (; !open.empty() && (open.front().end_seconds <= timeline.admitted || is_window_full());
         open.pop_front())
      timeline.admitted = std::max(timeline.admitted, open.front().end_seconds);
  }

  // When the executor gets to a step. Empty if an earlier one in shared memory is unfinished.
  std::optional<double> admitted_at(const Entry& entry) const {
    const Timeline& timeline = timelines_[entry.rank];
    if (entry.gate != nullptr && entry.gate->state != State::finished) return {};
    const double seconds = entry.gate != nullptr ? entry.gate->end_seconds : timeline.admitted;
    return entry.step.uses_shared_memory() ? seconds : std::max(seconds, timeline.round_end);
  }

  // The time at which all steps that `entry` must follow are over. Empty if one is unfinished.
  std::optional<double> clear_at(const Entry& entry) {
    std::optional<double> seconds = admitted_at(entry);
    if (!seconds) return {};
    const auto follows = [&](const Step& earlier) {
      return coll::must_follow(job_.call(entry.rank), entry.step, earlier);
    };
    for (const Entry& earlier : before(entry)) {
      if (earlier.step.uses_shared_memory()) continue;
      // The executor takes a step without a message at once, if nothing is open.
      const bool is_ahead =
          entry.step.uses_shared_memory() && earlier.step.is_local() && !earlier.follows_others;
      if (!is_ahead && !follows(earlier.step)) continue;
      if (earlier.state != State::finished) return {};
      seconds = std::max(*seconds, earlier.end_seconds);
    }
    for (const PastStep& earlier : timelines_[entry.rank].open) {
      if (earlier.end_seconds > *seconds && follows(earlier.step)) seconds = earlier.end_seconds;
    }
    return seconds;
  }

  bool attempt(Entry& entry) {
    const bool is_work = entry.step.is_local() || entry.state == State::arrived;
    if (!is_work && entry.step.kind != Kind::send) return false;
    const std::optional<double> ready = clear_at(entry);
    if (!ready) return false;
    if (is_work) {
      if (!work(entry, *ready)) return false;
      if (listener_ != nullptr) listener_->on_work(entry);
    } else {
      Entry& receive = *entry.partner;
      const bool lands_apart = receive.step.reduces_message();
      const std::optional<double> posted = lands_apart ? admitted_at(receive) : clear_at(receive);
      if (!posted) return false;
      transmit(entry, receive, std::max(*ready, *posted));
      receive.state = lands_apart ? State::arrived : State::finished;
    }
    entry.state = State::finished;
    return true;
  }

  bool work(Entry& entry, double ready_seconds) {
    Timeline& timeline = timelines_[entry.rank];
    if (!entry.step.uses_shared_memory()) {
      entry.end_seconds = timeline.core_free =
          std::max({entry.end_seconds, ready_seconds, timeline.core_free}) +
          memory_.work(entry.rank, job_.call(entry.rank).bytes_of(entry.step.into));
      return true;
    }
    const std::optional<double> end = memory_.attempt(entry.rank, entry.step, ready_seconds);
    if (!end) return false;
    entry.end_seconds = timeline.admitted = *end;
    result_.rounds = round_ + 1;
    return true;
  }

  void transmit(Entry& send, Entry& receive, double start_seconds) {
    const int from = job_.nodes().node_of(send.rank);
    const int to = job_.nodes().node_of(receive.rank);
    Port& out = from == to ? rank_links_[send.rank].out : node_links_[from].out;
    Port& in = from == to ? rank_links_[receive.rank].in : node_links_[to].in;
    const std::size_t bytes = bytes_of(send);
    const coll::Link& link = from == to ? model_.node : model_.network;
    const double busy = link.seconds({0, bytes}) + link.latency_seconds / gaps_in_latency;
    const double in_flight = link.seconds({1, bytes}) - busy;
    out.free_at = std::max(start_seconds, out.free_at) + busy;
    in.free_at = std::max(out.free_at, in.free_at + busy);
    send.end_seconds = out.free_at + in_flight;
    receive.end_seconds = in.free_at + in_flight;
    out.bytes += bytes;
    in.bytes += bytes;
    result_.rounds = round_ + 1;
    if (listener_ != nullptr) listener_->on_message(send, receive);
  }

  const SimulatedJob& job_;
  const coll::CostModel& model_;
  Listener* listener_;
  std::vector<int> rounds_;  // of each rank
  int round_ = 0;
  Steps steps_;
  std::vector<Entry> entries_;       // of this round, by rank
  std::vector<std::size_t> firsts_;  // the index of each rank's first entry
  std::vector<Timeline> timelines_;
  SimulatedMemory memory_;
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
