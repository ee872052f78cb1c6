// The shared memory of a simulated job: which steps may be taken when, how long they take, and how
// much they move.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "analysis/simulated_job.hpp"

namespace copse::analysis {

struct MemoryCounts {
  // Of the busiest rank: the flags that it polls, and the bytes that it copies or folds.
  std::size_t most_flags = 0;
  std::size_t most_bytes = 0;
  std::size_t least_bytes = 0;  // of the idlest
  std::size_t hops = 0;         // on the longest chain of ranks that wait for each other
  // By Domain, the bytes that enter a cache, a NUMA node or a socket from elsewhere in their node.
  // Those that several of its ranks read count once.
  std::array<std::size_t, all_domains.size() - 1> crossing_bytes{};
};

// A rank's publications are checked against the earliest reuse that the channel allows: as soon as
// each reader that was named has read from a later round, or has begun the next but one.
class SimulatedMemory {
 public:
  SimulatedMemory(const SimulatedJob& job, const coll::NodeModel& model);

  // For each rank, before any step of the round is taken. Throws a Flaw.
  void declare(int round, int rank, std::span<const Step> steps);
  // For each of a rank's rounds, even an empty one.
  void check_loans(int round, int rank, std::span<const Step> steps, bool is_last);

  // When a step in shared memory ends, if it starts at that time. Empty while it has to wait for a
  // publication. Throws a Flaw.
  std::optional<double> attempt(int rank, const Step& step, double start_seconds);
  // Counts a copy or a fold in a rank's own memory, and returns how long it takes.
  double work(int rank, std::size_t bytes);

  MemoryCounts counts() const;
  // What the busiest NUMA node or socket needs for the bytes that enter its caches.
  double least_seconds() const;

 private:
  struct Publication {
    int round = -1;
    std::size_t bytes = 0;
    std::vector<Ranks> readers;
    bool is_loan = false;
    std::optional<double> raised_at;
    std::size_t hops = 0;
    std::set<std::tuple<Domain, Locality, std::size_t>>
        fetched;  // into where, and from which offset
  };
  struct RankState {
    std::optional<Step> loan;                 // that has not been taken back
    std::array<Publication, 2> publications;  // by the parity of their rounds
    int last_read_round = -1;
    std::size_t flags = 0;
    std::size_t bytes = 0;
    std::size_t hops = 0;
  };

  Publication& own(int rank) { return ranks_[rank].publications[round_ % 2]; }
  void check_peers(int rank, Ranks peers) const;
  void check_regions(int rank, const Step& step) const;
  void check_step(int rank, const Step& step) const;
  Publication& find(int rank, int peer, const Step& step, Run run);
  std::optional<double> fetch(int rank, const Step& step, Ranks peers, double start_seconds);
  void count_crossings(int rank, int peer, Publication& publication, Run run);
  void raise(int rank, double seconds);

  const SimulatedJob& job_;
  const coll::NodeModel& model_;
  int round_ = 0;
  std::vector<RankState> ranks_;
  MemoryCounts counts_;
  std::map<std::pair<int, Locality>, std::size_t> numa_bytes_;    // by node, and domain in it
  std::map<std::pair<int, Locality>, std::size_t> socket_bytes_;  // likewise
};

}  // namespace copse::analysis
