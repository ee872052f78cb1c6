#pragma once

#include <array>
#include <atomic>
#include <span>

#include "base/immovable.hpp"
#include "base/posix.hpp"
#include "copse/arithmetic.hpp"
#include "p2p/bootstrap.hpp"

namespace copse::launch {

// The memory in which the ranks of a job on one machine meet, with a seat for each.
class SharedBootstrap : Immovable {
 public:
  explicit SharedBootstrap(int ranks);

  p2p::Bootstrap bootstrap(int rank) const;

  // For the launcher.

  // Sets the variables through which the program that this process becomes finds its seat.
  void bequeath(int rank) const;
  // Those that wait for it in an allgather then fail.
  void note_departure(int rank) const;
  bool is_awaited(int rank) const;

  // For a program.

  // Of its seat or, if it has not been launched, of a job with one rank.
  static p2p::Bootstrap own_bootstrap();
  // Whether the others would wait for ever if this process ended now.
  static void note_awaited(bool is_awaited);

 private:
  // Two trays are enough: nobody can start round n+2 before all have started round n+1, and so have
  // finished reading round n.
  struct Seat {
    std::atomic<std::uint64_t> rounds;  // released after the tray is filled; readers acquire it
    std::atomic<bool> has_departed;     // released after the process's last round
    std::atomic<bool> is_awaited;       // read only after the process has ended
    std::array<std::array<std::byte, 64 * kib>, 2> trays;
  };

  explicit SharedBootstrap(Descriptor file);

  static bool has_come(const Seat& seat, int rank, std::uint64_t round);

  static inline std::atomic<Seat*> own_seat_{nullptr};

  pid_t owner_ = getpid();
  Descriptor file_;
  Mapping memory_;
  std::span<Seat> seats_;
};

}  // namespace copse::launch
