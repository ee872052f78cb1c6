#pragma once

#include <span>
#include <vector>

namespace copse {

// Ranks of a communicator, in memory that lasts as long as it does.
using Ranks = std::span<const int>;

// The tree in which the ranks of one node meet. At level 0 each rank is in a team with ranks that
// share its cache. The first of each team goes on to the next level, and the last has one team.
//
//             socket 0                      socket 1
//             cache 0       cache 1         cache 2       cache 3
//   level 0   [0 1 2 3]     [4 5 6 7]       [8 9 10 11]   [12 13 14 15]
//   level 1   [0             4]             [8             12]
//   level 2   [0                             8]
struct Levels {
  // A node with up to so many ranks has one level, since all can read each other directly.
  static constexpr int most_flat_ranks = 16;
  static constexpr int most = 4;

  struct Level {
    std::vector<std::vector<int>> teams;
    std::vector<int> team_of;  // by a rank's place: the team that it is in, or is spoken for in
  };

  std::vector<Level> levels;
  // Column i has the i-th rank of each team of level 0. There are as many as the smallest has
  // ranks.
  std::vector<std::vector<int>> columns;
};

}  // namespace copse
