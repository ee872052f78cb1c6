#pragma once

#include <mutex>

#include "coll/shm/board.hpp"
#include "p2p/shared_segments.hpp"

namespace copse::coll::shm {

// Each rank's boards. A board takes memory from its first use on. Thread-safe.
class BoardPool {
 public:
  // With the inbox, a rank's shared memory stays under 8 MiB.
  static constexpr int board_count = 24;
  static constexpr int no_board = -1;

  // Collective over the job. `placement` outlives the pool.
  BoardPool(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement);

  // The number, below `limit`, of a clean board of this rank's that `holders` ranks now hold, or
  // no_board.
  int claim(int holders, int limit);
  // Takes back a claim that no other rank has acted on.
  void unclaim(int number) const {
    board(rank_, number).holders.store(0, std::memory_order_release);
  }

  Board& board(int rank, int number) const {
    return reinterpret_cast<Board*>(segments_.of(rank))[number];
  }

  std::vector<Locality> localities_of(std::span<const int> ranks) const;

 private:
  const p2p::Placement& placement_;
  int rank_;
  p2p::SharedSegments segments_;
  std::mutex mutex_;
  int reserved_ = 0;
};

}  // namespace copse::coll::shm
