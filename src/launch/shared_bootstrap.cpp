#include "launch/shared_bootstrap.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/log.hpp"

namespace copse::launch {
namespace {

// These variables do not begin with COPSE_, because they are not settings.
constexpr const char* memory_variable = "COPSELAUNCH_SEATS";
constexpr const char* rank_variable = "COPSELAUNCH_RANK";

// A file without a name, which only its user's processes can reach.
Descriptor create(int ranks, std::size_t state_bytes) {
  if (ranks < 1) fail(Fault::argument, "a job needs at least one rank, not {}", ranks);
  Descriptor file(memfd_create("copse launch", MFD_CLOEXEC));
  if (!file.is_open() || ftruncate(file.number(), static_cast<off_t>(ranks * state_bytes)) != 0)
    fail_with_errno("cannot create the memory of a local job");
  return file;
}

int number_in(const char* variable) {
  const char* const text = std::getenv(variable);
  return text != nullptr ? static_cast<int>(std::strtol(text, nullptr, 10)) : -1;
}

void warn_of_mpi_launcher() {
  if (number_in("PMI_RANK") != 1 && number_in("OMPI_COMM_WORLD_RANK") != 1) return;
  notice(
      "each process is a job of its own. Start a Runtime with `copse launch`, or use an "
      "MpiRuntime");
}

}  // namespace

SharedBootstrap::SharedBootstrap(int ranks) : SharedBootstrap(create(ranks, sizeof(RankState))) {}

SharedBootstrap::SharedBootstrap(Descriptor file) : file_(std::move(file)) {
  const auto bytes = static_cast<std::size_t>(lseek(file_.number(), 0, SEEK_END));
  if (bytes % sizeof(RankState) != 0)
    fail(Fault::transport, "the program and `copse launch` are of different versions of copse");
  memory_ = Mapping(bytes, file_);
  states_ = {reinterpret_cast<RankState*>(memory_.data()), bytes / sizeof(RankState)};
}

bool SharedBootstrap::has_arrived(const RankState& state, int rank, std::uint64_t round) {
  const bool has_exited = state.has_exited.load(std::memory_order_acquire);
  if (state.rounds.load(std::memory_order_acquire) >= round) return true;
  if (has_exited)
    fail(Fault::transport, "rank {} has ended, but the others wait for it to start or finish copse",
         rank);
  return false;
}

p2p::Bootstrap SharedBootstrap::bootstrap(int rank) const {
  using Result = std::span<std::byte>;
  p2p::Bootstrap bootstrap;
  bootstrap.rank = rank;
  bootstrap.ranks = static_cast<int>(states_.size());
  bootstrap.start_allgather = [&own = states_[rank]](std::span<const std::byte> mine, Result all) {
    const std::uint64_t round = own.rounds.load(std::memory_order_relaxed) + 1;
    auto& buffer = own.buffers[round % 2];
    if (mine.size() > buffer.size())
      fail(Fault::argument, "a local allgather takes at most 64 KiB");
    std::ranges::copy(mine, buffer.begin());
    own.rounds.store(round, std::memory_order_release);
    return new Result(all);
  };
  bootstrap.test_allgather = [rank, states = states_](void* handle) {
    const std::uint64_t round = states[rank].rounds.load(std::memory_order_relaxed);
    const Result all = *static_cast<Result*>(handle);
    for (int other = 0; other < std::ssize(states); ++other) {
      if (!has_arrived(states[other], other, round)) return false;
    }
    std::byte* next = all.data();
    for (const RankState& state : states)
      next = std::copy_n(state.buffers[round % 2].begin(), all.size() / states.size(), next);
    return true;
  };
  bootstrap.free_allgather = [](void* handle) { delete static_cast<Result*>(handle); };
  return bootstrap;
}

// The memory is passed by its path, because a wrapper may close the descriptors that it inherits.
void SharedBootstrap::export_to_environment(int rank) const {
  setenv(memory_variable, fmt::format("/proc/{}/fd/{}", owner_, file_.number()).c_str(), 1);
  setenv(rank_variable, std::to_string(rank).c_str(), 1);
}

void SharedBootstrap::note_exit(int rank) const {
  states_[rank].has_exited.store(true, std::memory_order_release);
}

bool SharedBootstrap::is_awaited(int rank) const {
  return states_[rank].is_awaited.load(std::memory_order_relaxed);
}

// The SharedBootstrap is never destroyed, since a static runtime finishes at the exit.
p2p::Bootstrap SharedBootstrap::own_bootstrap() {
  const char* const path = std::getenv(memory_variable);
  static const SharedBootstrap* const shared = [&] {
    if (path == nullptr) return warn_of_mpi_launcher(), new SharedBootstrap(1);
    Descriptor file(open(path, O_RDWR | O_CLOEXEC));
    if (!file.is_open())
      fail_with_errno(fmt::format("cannot reach `copse launch` through {}", path));
    return new SharedBootstrap(std::move(file));
  }();
  const int rank = path != nullptr ? number_in(rank_variable) : 0;
  if (rank < 0 || rank >= std::ssize(shared->states_))
    fail(Fault::rank, "{} is not a rank of this job", rank_variable);
  if (shared->is_awaited(rank))
    fail(Fault::argument,
         "rank {} has a runtime that has not finished, and can have only one at a time", rank);
  own_state_ = &shared->states_[rank];
  return shared->bootstrap(rank);
}

void SharedBootstrap::note_awaited(bool is_awaited) {
  if (RankState* const state = own_state_)
    state->is_awaited.store(is_awaited, std::memory_order_relaxed);
}

}  // namespace copse::launch
