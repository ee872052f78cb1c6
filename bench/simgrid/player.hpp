#pragma once

#include <simgrid/s4u.hpp>
#include <smpi/smpi.h>

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "analysis/simulated_job.hpp"
#include "coll/hazards.hpp"

namespace copse::bench {

// The link on which SimGrid carries messages within a host.
struct Loopback {
  double latency_seconds;
  double bytes_per_second;
};

// Plays the ranks' schedules in SimGrid, by the executor's rules and with no data. A message is one
// of SMPI's. Filling a publication takes as long as its bytes take on the loopback, and so does
// reading them, plus its latency for each wait. As in SMPI's own collectives, folds and private
// copies are free.
class Player {
 public:
  Player(const analysis::Scenario& scenario, Loopback loopback)
      : job_(scenario), loopback_(loopback), ranks_(job_.ranks()) {}

  // On the rank's actor. All messages use the one `buffer`.
  void play(int rank, std::byte* buffer) {
    buffer_ = buffer;
    const Schedule& schedule = job_.schedule(rank);
    Steps steps;
    for (int round = 0; round < schedule.rounds(); ++round, steps.clear()) {
      schedule.emit(round, steps);
      while (open_rounds(rank) >= schedule.call.parameters.window) wait(rank);
      for (const Step& step : steps.all()) admit(rank, round, step);
    }
    while (!ranks_[rank].open.empty()) wait(rank);
  }

 private:
  struct OpenStep {
    Step step;
    int round;
    MPI_Request request = MPI_REQUEST_NULL;
    bool has_started = false;
    bool is_finished = false;
  };
  struct Rank {
    std::deque<OpenStep> open;
    int published_round = -1;
    std::vector<simgrid::s4u::SemaphorePtr> waiters;
    double busy_seconds = 0;  // that it has yet to sleep
  };

  std::size_t open_rounds(int rank) const {
    std::size_t rounds = 0;
    for (int last = -1; const OpenStep& open : ranks_[rank].open)
      rounds += std::exchange(last, open.round) != open.round ? 1 : 0;
    return rounds;
  }

  bool is_clear(int rank, const Step& step, std::size_t earlier_steps) const {
    const std::deque<OpenStep>& open = ranks_[rank].open;
    return std::none_of(open.begin(), open.begin() + static_cast<long>(earlier_steps),
                        [&](const OpenStep& earlier) {
                          return !earlier.is_finished &&
                                 coll::must_follow(job_.call(rank), step, earlier.step);
                        });
  }

  void admit(int rank, int round, const Step& step) {
    if (!step.uses_shared_memory()) {
      ranks_[rank].open.push_back({step, round});
      return advance(rank);
    }
    while (!is_clear(rank, step, ranks_[rank].open.size())) wait(rank);
    const int source_round = round - (step.source.is_previous ? 1 : 0);
    std::size_t copies = step.kind == Step::Kind::publish ? 0 : 1;
    if (step.kind == Step::Kind::read) await(rank, step.peer, source_round);
    if (step.kind == Step::Kind::reduce_from) {
      copies = step.peers.size() - 1;
      for (const int peer : step.peers) {
        if (peer != step.peer) await(rank, peer, source_round);
      }
    }
    ranks_[rank].busy_seconds += static_cast<double>(copies * job_.call(rank).bytes_of(step.into)) /
                                 loopback_.bytes_per_second;
    if (step.kind != Step::Kind::publish && step.into.buffer == Buffer::shared) return;
    catch_up(rank);
    if (step.kind != Step::Kind::publish) return;
    ranks_[rank].published_round = round;
    for (const auto& waiter : std::exchange(ranks_[rank].waiters, {})) waiter->release();
  }

  void catch_up(int rank) {
    if (const double seconds = std::exchange(ranks_[rank].busy_seconds, 0); seconds > 0)
      simgrid::s4u::this_actor::sleep_for(seconds);
  }

  void await(int rank, int peer, int round) {
    while (ranks_[peer].published_round < round) {
      ranks_[peer].waiters.push_back(simgrid::s4u::Semaphore::create(0));
      const simgrid::s4u::SemaphorePtr own = ranks_[peer].waiters.back();
      own->acquire();
      ranks_[rank].busy_seconds = loopback_.latency_seconds;
    }
  }

  // NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): wait() completes the requests
  // Starts and finishes all that needs no waiting.
  void advance(int rank) {
    std::deque<OpenStep>& open = ranks_[rank].open;
    for (std::size_t i = 0; i < open.size(); ++i) {
      OpenStep& current = open[i];
      const Step& step = current.step;
      if (current.is_finished || current.request != MPI_REQUEST_NULL) continue;
      const bool lands_apart = step.reduces_message() && !current.has_started;
      if (!lands_apart && !is_clear(rank, step, i)) continue;
      current.is_finished = step.is_local() || current.has_started;
      if (!current.is_finished) start(rank, current);
    }
    while (!open.empty() && open.front().is_finished) open.pop_front();
  }

  void start(int rank, OpenStep& current) {
    const Step& step = current.step;
    const auto bytes = static_cast<int>(job_.call(rank).bytes_of(step.message()));
    current.has_started = true;
    step.kind == Step::Kind::send ? MPI_Isend(buffer_, bytes, MPI_BYTE, step.peer, current.round,
                                              MPI_COMM_WORLD, &current.request)
                                  : MPI_Irecv(buffer_, bytes, MPI_BYTE, step.peer, current.round,
                                              MPI_COMM_WORLD, &current.request);
  }

  // NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

  // For any one message.
  void wait(int rank) {
    std::deque<OpenStep>& open = ranks_[rank].open;
    std::vector<MPI_Request> requests(open.size());
    std::ranges::transform(open, requests.begin(), &OpenStep::request);
    int done = 0;
    MPI_Waitany(static_cast<int>(requests.size()), requests.data(), &done, MPI_STATUS_IGNORE);
    open.at(done).request = MPI_REQUEST_NULL;
    advance(rank);
  }

  analysis::SimulatedJob job_;
  Loopback loopback_;
  std::byte* buffer_ = nullptr;
  std::vector<Rank> ranks_;
};

}  // namespace copse::bench
