// A clock that the ranks of a test program share, and that moves only when the program says so.
// copse times calls by it, so the waiting in a profile does not depend on the machine's load.
//
// A rank announces the reading with which its next call will begin. A late rank takes that reading
// as the sign that the call is under way, lets time pass, and only then makes its own call.
#pragma once

#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <thread>

#include "base/quick_clock.hpp"

namespace copse::test {

class SharedClock {
 public:
  // In real time the clock is the machine's, and only the order of the ranks is under control.
  enum class Time : std::uint8_t { simulated, real };

  // For all ranks. They must have one working folder.
  static void start(Time time = Time::simulated) {
    const int file = open("clock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 || ftruncate(file, sizeof(State)) != 0) std::abort();
    void* const memory = mmap(nullptr, sizeof(State), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) std::abort();
    close(file);
    state_ = static_cast<State*>(memory);
    time_ = time;
    state_->now = Clock::now().time_since_epoch().count();
    PMPI_Barrier(MPI_COMM_WORLD);
    unlink("clock");
    QuickClock::replace(read);
  }

  // The next readings in this process are to be counted.
  static void announce(int readings = 1) { announced_ = readings; }

  // Waits for that many announced readings by other ranks, and then lets time pass.
  static void advance_after(int readings, Clock::duration duration) {
    while (state_->readings < readings) usleep(100);
    state_->readings -= readings;
    if (time_ == Time::real) std::this_thread::sleep_for(duration);
    state_->now += duration.count();
  }

 private:
  struct State {
    std::atomic<Clock::rep> now;
    std::atomic<int> readings;
  };

  static Clock::time_point read() {
    const Clock::time_point now =
        time_ == Time::real ? Clock::now() : Clock::time_point(Clock::duration(state_->now));
    if (announced_.fetch_sub(1) > 0) ++state_->readings;
    return now;
  }

  static inline State* state_ = nullptr;
  static inline Time time_ = Time::simulated;
  static inline std::atomic<int> announced_{0};
};

}  // namespace copse::test
