// How a rank waits for others: spin, then yield, then sleep.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/clock.hpp"

namespace copse {

// What one look at an unfinished operation found.
enum class Progress : std::uint8_t { none, some, done };

// Wakes sleeping ranks. It lives in shared memory, and all-zero bytes are a valid one.
// Ringing takes no fence, to cost nothing while nobody sleeps. So a ring can be missed, and
// every sleep is short.
class Doorbell {
 public:
  void ring() {
    if (armed_.load(std::memory_order_relaxed) != 0) wake();
  }

  // A sleeper arms the bell, looks at its operation once more, and only then sleeps.
  void arm() { armed_.store(1, std::memory_order_seq_cst); }
  void sleep();

 private:
  void wake();

  std::atomic<std::uint32_t> armed_{0};  // a futex word; it orders no other memory
};

struct WaitPolicy {
  bool spin = false;  // pointless when the awaited rank may need this very core
  bool sleep = true;
  int ranks_per_core = 1;
};

// The state of one wait.
class Backoff {
 public:
  Backoff(WaitPolicy policy, Doorbell& doorbell) : policy_(policy), doorbell_(doorbell) {}

  bool is_spinning() const { return policy_.spin && spins_ < max_spins; }

  // Pauses for an instant. False once the wait has become long enough to do other work in.
  bool spin() {
    if (!is_spinning()) return false;
    ++spins_;
#ifdef __x86_64__
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
    return true;
  }

  // Gives the core away, the more readily the longer nothing has happened.
  void rest();
  // How often rest() has been called.
  std::uint64_t rests() const { return rests_; }
  // Every other call sleeps, so that the caller looks once more after arming the bell.
  void doze();

  // Whether the next doze() sleeps.
  bool is_armed() const { return armed_; }

  // Something happened.
  void reset() {
    spins_ = 0;
    idle_since_ = {};
    armed_ = false;
  }

 private:
  // A few microseconds: longer than a short collective takes (bench/race, 8 B to 4 KiB).
  static constexpr int max_spins = 128;

  WaitPolicy policy_;
  Doorbell& doorbell_;
  int spins_ = 0;
  std::uint64_t rests_ = 0;
  Clock::time_point idle_since_;
  bool armed_ = false;
};

}  // namespace copse
