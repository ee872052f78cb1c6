// Why the MPI may have to run all of a job's collectives.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "base/settings.hpp"

namespace copse::pmpi {

// What some ranks have found. All ranks must act on it alike.
struct ObstacleVote {
  enum class Kind : std::uint8_t { none, hiding, gpu };

  static ObstacleVote of_this_rank(int rank, const Settings& settings);
  static ObstacleVote combine(const ObstacleVote& a, const ObstacleVote& b) {
    ObstacleVote both = a.rank <= b.rank ? a : b;
    both.misses_calls = a.misses_calls || b.misses_calls;
    return both;
  }

  int rank = std::numeric_limits<int>::max();  // the lowest that has an obstacle
  Kind kind = Kind::none;                      // of that rank's
  bool misses_calls = false;                   // on any rank, some calls do not reach copse
};

struct Obstacle {
  // `vote` is the whole job's. One rank tells the user.
  static Obstacle of(const ObstacleVote& vote, int rank);

  const char* reason = nullptr;  // null if there is none
  std::string_view unseen{};     // why some calls do not reach copse; empty if all do
};

}  // namespace copse::pmpi
