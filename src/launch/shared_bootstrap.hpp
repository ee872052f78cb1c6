#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/immovable.hpp"
#include "base/posix.hpp"
#include "copse/arithmetic.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::launch {

// The bootstrap of a job on one machine: an allgather through memory that the launcher shares with
// all its ranks.
class SharedBootstrap : Immovable {
 public:
  explicit SharedBootstrap(int ranks);

  p2p::Bootstrap bootstrap(int rank) const;

  // For the launcher.

  // Sets the variables from which, after exec, a program learns its rank and finds the memory.
  void export_to_environment(int rank) const;
  // Marks a rank as ended, so that the ranks that wait for it in an allgather fail.
  void note_exit(int rank) const;
  bool is_awaited(int rank) const;

  // For a program.

  // The bootstrap of this process's rank or, outside `copse launch`, of a job with one rank.
  static p2p::Bootstrap own_bootstrap();
  // Tells the launcher whether the other ranks would wait for ever if this process ended now.
  static void note_awaited(bool is_awaited);

 private:
  // Two buffers are enough: nobody can start round n+2 before all have started round n+1, and so
  // have finished reading round n.
  struct RankState {
    // Released after the buffer is filled; readers acquire it.
    std::atomic<std::uint64_t> rounds;
    std::atomic<bool> has_exited;  // released after the process's last round
    std::atomic<bool> is_awaited;  // read only after the process has ended
    std::array<std::array<std::byte, 64 * kib>, 2> buffers;
  };

  explicit SharedBootstrap(Descriptor file);

  static bool has_arrived(const RankState& state, int rank, std::uint64_t round);

  static inline std::atomic<RankState*> own_state_{nullptr};

  pid_t owner_ = getpid();
  Descriptor file_;
  Mapping memory_;
  std::span<RankState> states_;
};

}  // namespace copse::launch
