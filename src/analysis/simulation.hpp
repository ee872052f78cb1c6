// Runs all ranks' schedules in one process, with a clock, and with no data.
//
// The model is the executor at its most restricted: a window of one round, and no buffering. A send
// meets its receive in the same round, so the ranks can go through the rounds together. A wider
// window only lets steps start sooner, in an order that must_follow keeps equivalent. Steps in
// shared memory are timed as the executor takes them, ahead of messages that are still in the
// window.
#pragma once

#include "analysis/simulated_job.hpp"
#include "analysis/simulated_memory.hpp"

namespace copse::analysis {

// A step, and the rank that takes it.
struct RankStep {
  int rank;
  int number;  // unique in its round, and rising through a rank's steps
  Step step;
  int round;
};

// Is told of every message and every local step, in an order in which they could really happen.
class Listener {
 public:
  virtual void on_message(const RankStep& /*send*/, const RankStep& /*receive*/) {}
  // A step without a message, or the folding of a message that has arrived.
  virtual void on_work(const RankStep&) {}
  virtual void on_round_end() {}

 protected:
  ~Listener() = default;
};

struct SimulationResult {
  int rounds = 0;         // up to the last with a message or a step in shared memory
  std::size_t bytes = 0;  // the most that any node sent, or received
  double seconds = 0;     // until the last rank was done
  MemoryCounts memory{};
};

// Throws a Flaw if messages do not match, if ranks would deadlock, or if a buffer in flight would
// be written.
SimulationResult simulate(const SimulatedJob& job, const coll::CostModel& model,
                          Listener* listener = nullptr);

}  // namespace copse::analysis
