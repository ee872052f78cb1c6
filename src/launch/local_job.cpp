#include "launch/local_job.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdio>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "launch/descendants.hpp"
#include "launch/shared_bootstrap.hpp"

namespace copse::launch {
namespace {

// How long the other ranks get after a failure, to print what they know of it.
constexpr std::chrono::seconds grace(1);

struct Failure {
  int status;
  std::string cause;
};

[[noreturn]] void run_rank(int rank, pid_t launcher, const std::function<int(int)>& main) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  int status = 1;
  try {
    if (getppid() == launcher) status = main(rank);
  } catch (...) {
    notice(fmt::format("rank {}: {}", rank, Error::current().what()));
  }
  std::fflush(nullptr);
  _exit(status);  // the launcher's exit handlers are not ours to run
}

// The ranks that still run. Whatever happens, none outlives this object.
class Children : Immovable {
 public:
  explicit Children(int ranks) : ranks_(ranks), shared_(ranks) {}
  ~Children() {
    for (const auto& [rank, pid] : pids_) kill(pid, SIGKILL);
    for (const auto& [rank, pid] : pids_) waitpid(pid, nullptr, 0);
  }

  const SharedBootstrap& shared() const { return shared_; }

  void start(const std::function<int(int)>& main) {
    std::fflush(nullptr);  // or every rank would write the buffered output again
    const pid_t launcher = getpid();
    for (int rank = 0; rank < ranks_; ++rank) {
      const pid_t pid = fork();
      if (pid < 0) fail_with_errno("cannot start a rank");
      if (pid == 0) run_rank(rank, launcher, main);
      pids_[rank] = pid;
    }
  }

  // Waits until all ranks have ended, one has failed, or time is up.
  std::optional<Failure> wait(Clock::time_point deadline) {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
      if (std::optional<Failure> failure = reap()) return failure;
      if (pids_.empty() || Clock::now() > deadline) return {};
    }
  }

  // For when the ranks have been reaped in another way.
  void forget() { pids_.clear(); }

  std::optional<int> first_running() const {
    return pids_.empty() ? std::nullopt : std::optional(pids_.begin()->first);
  }

 private:
  std::optional<Failure> reap() {
    for (auto child = pids_.begin(); child != pids_.end();) {
      const auto [rank, pid] = *child;
      int status = 0;
      if (waitpid(pid, &status, WNOHANG) == 0) {
        ++child;
        continue;
      }
      child = pids_.erase(child);
      if (WIFSIGNALED(status))
        return Failure{128 + WTERMSIG(status),
                       fmt::format("rank {} died of signal {}", rank, WTERMSIG(status))};
      if (status != 0)
        return Failure{WEXITSTATUS(status),
                       fmt::format("rank {} returned {}", rank, WEXITSTATUS(status))};
      if (shared_.is_awaited(rank))
        return Failure{1, fmt::format("rank {} ended without finishing its runtime", rank)};
      shared_.note_exit(rank);
    }
    return {};
  }

  int ranks_;
  SharedBootstrap shared_;
  std::map<int, pid_t> pids_;
};

}  // namespace

void run_local_job(int ranks, const std::function<int(const p2p::Bootstrap&)>& main,
                   std::chrono::seconds limit) {
  Children children(ranks);
  children.start([&](int rank) { return main(children.shared().bootstrap(rank)); });
  if (const auto failure = children.wait(Clock::now() + limit))
    throw Error(Fault::transport, failure->cause);
  if (const auto rank = children.first_running())
    fail(Fault::transport, "rank {} still ran after {} s", *rank, limit.count());
}

int launch_local_job(int ranks, const std::function<int(int rank)>& become) {
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the ranks' statuses would be lost
  const Descendants descendants;
  Children children(ranks);
  children.start([&](int rank) {
    children.shared().export_to_environment(rank);
    return become(rank);
  });
  const std::optional<Failure> failure = children.wait(Clock::time_point::max());
  if (!failure) return 0;
  for (const Clock::time_point deadline = Clock::now() + grace; children.wait(deadline);) continue;
  descendants.kill_all();
  children.forget();
  notice(failure->cause);
  return failure->status;
}

}  // namespace copse::launch
