#include "p2p/local_job.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <map>
#include <thread>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "base/pinned.hpp"
#include "base/posix.hpp"
#include "copse/arithmetic.hpp"

namespace copse::p2p {
namespace {

// One rank's contributions to allgathers. Two trays are enough: nobody can start round n+2 before
// all have started round n+1, and so have finished reading round n.
struct Seat {
  std::atomic<std::uint64_t> rounds;  // released after the tray is filled; readers acquire it
  std::array<std::array<std::byte, 64 * kib>, 2> trays;
};

Bootstrap make_bootstrap(int rank, std::span<Seat> seats) {
  using Result = std::span<std::byte>;
  Bootstrap bootstrap;
  bootstrap.rank = rank;
  bootstrap.ranks = static_cast<int>(seats.size());
  bootstrap.start_allgather = [&own = seats[rank]](std::span<const std::byte> mine, Result all) {
    const std::uint64_t round = own.rounds.load(std::memory_order_relaxed) + 1;
    auto& tray = own.trays[round % 2];
    if (mine.size() > tray.size()) fail(Fault::argument, "a local allgather takes at most 64 KiB");
    std::ranges::copy(mine, tray.begin());
    own.rounds.store(round, std::memory_order_release);
    return new Result(all);
  };
  bootstrap.test_allgather = [rank, seats](void* handle) {
    const std::uint64_t round = seats[rank].rounds.load(std::memory_order_relaxed);
    const Result all = *static_cast<Result*>(handle);
    const auto is_late = [&](const Seat& seat) {
      return seat.rounds.load(std::memory_order_acquire) < round;
    };
    if (std::ranges::any_of(seats, is_late)) return false;
    std::byte* next = all.data();
    for (const Seat& seat : seats) {
      next = std::copy_n(seat.trays[round % 2].begin(), all.size() / seats.size(), next);
    }
    return true;
  };
  bootstrap.free_allgather = [](void* handle) { delete static_cast<Result*>(handle); };
  return bootstrap;
}

[[noreturn]] void be_rank(const Bootstrap& bootstrap,
                          const std::function<int(const Bootstrap&)>& main) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int status = 1;
  try {
    status = main(bootstrap);
  } catch (...) {
    notice(fmt::format("rank {}: {}", bootstrap.rank, Error::current().what()));
  }
  std::fflush(nullptr);
  _exit(status);  // the launcher's exit handlers are not ours to run
}

// The ranks that still run. Whatever happens, none outlives this object.
class Children : Pinned {
 public:
  ~Children() {
    for (const auto& [rank, pid] : pids_) kill(pid, SIGKILL);
    for (const auto& [rank, pid] : pids_) waitpid(pid, nullptr, 0);
  }

  void add(int rank, pid_t pid) { pids_[rank] = pid; }
  bool empty() const { return pids_.empty(); }
  int first_rank() const { return pids_.begin()->first; }

  // Forgets those that have ended, and throws if one failed.
  void reap() {
    for (auto child = pids_.begin(); child != pids_.end();) {
      const auto [rank, pid] = *child;
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) == 0) {
        ++child;
        continue;
      }
      child = pids_.erase(child);
      if (WIFSIGNALED(status)) {
        fail(Fault::transport, "rank {} died of signal {}", rank, WTERMSIG(status));
      }
      if (status != 0) fail(Fault::transport, "rank {} returned {}", rank, WEXITSTATUS(status));
    }
  }

 private:
  std::map<int, pid_t> pids_;
};

}  // namespace

void run_local_job(int ranks, const std::function<int(const Bootstrap&)>& main,
                   std::chrono::seconds limit) {
  if (ranks < 1) fail(Fault::argument, "a job needs at least one rank, not {}", ranks);
  const Mapping memory(ranks * sizeof(Seat));
  const std::span<Seat> seats(reinterpret_cast<Seat*>(memory.data()), ranks);
  const Clock::time_point deadline = Clock::now() + limit;
  std::fflush(nullptr);  // or every rank would write the buffered output again
  Children children;
  for (int rank = 0; rank < ranks; ++rank) {
    const pid_t pid = fork();
    if (pid < 0) fail_with_errno("cannot start a rank");
    if (pid == 0) be_rank(make_bootstrap(rank, seats), main);
    children.add(rank, pid);
  }
  for (children.reap(); !children.empty(); children.reap()) {
    if (Clock::now() > deadline) {
      fail(Fault::transport, "rank {} still ran after {} s", children.first_rank(), limit.count());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace copse::p2p
