#include "launch/shared_bootstrap.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/log.hpp"

namespace copse::launch {
namespace {

// Not COPSE_, since they are no settings.
constexpr const char* seats_variable = "COPSELAUNCH_SEATS";
constexpr const char* rank_variable = "COPSELAUNCH_RANK";

// A file without a name, which only its user's processes can reach.
Descriptor create(int ranks, std::size_t seat_bytes) {
  if (ranks < 1) fail(Fault::argument, "a job needs at least one rank, not {}", ranks);
  Descriptor file(memfd_create("copse launch", MFD_CLOEXEC));
  if (!file.is_open() || ftruncate(file.number(), static_cast<off_t>(ranks * seat_bytes)) != 0)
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

SharedBootstrap::SharedBootstrap(int ranks) : SharedBootstrap(create(ranks, sizeof(Seat))) {}

SharedBootstrap::SharedBootstrap(Descriptor file) : file_(std::move(file)) {
  const auto bytes = static_cast<std::size_t>(lseek(file_.number(), 0, SEEK_END));
  if (bytes % sizeof(Seat) != 0)
    fail(Fault::transport, "the program and `copse launch` are of different versions of copse");
  memory_ = Mapping(bytes, file_);
  seats_ = {reinterpret_cast<Seat*>(memory_.data()), bytes / sizeof(Seat)};
}

bool SharedBootstrap::has_come(const Seat& seat, int rank, std::uint64_t round) {
  const bool has_departed = seat.has_departed.load(std::memory_order_acquire);
  if (seat.rounds.load(std::memory_order_acquire) >= round) return true;
  if (has_departed)
    fail(Fault::transport, "rank {} has ended, but the others wait for it to start or finish copse",
         rank);
  return false;
}

p2p::Bootstrap SharedBootstrap::bootstrap(int rank) const {
  using Result = std::span<std::byte>;
  p2p::Bootstrap bootstrap;
  bootstrap.rank = rank;
  bootstrap.ranks = static_cast<int>(seats_.size());
  bootstrap.start_allgather = [&own = seats_[rank]](std::span<const std::byte> mine, Result all) {
    const std::uint64_t round = own.rounds.load(std::memory_order_relaxed) + 1;
    auto& tray = own.trays[round % 2];
    if (mine.size() > tray.size()) fail(Fault::argument, "a local allgather takes at most 64 KiB");
    std::ranges::copy(mine, tray.begin());
    own.rounds.store(round, std::memory_order_release);
    return new Result(all);
  };
  bootstrap.test_allgather = [rank, seats = seats_](void* handle) {
    const std::uint64_t round = seats[rank].rounds.load(std::memory_order_relaxed);
    const Result all = *static_cast<Result*>(handle);
    for (int other = 0; other < std::ssize(seats); ++other) {
      if (!has_come(seats[other], other, round)) return false;
    }
    std::byte* next = all.data();
    for (const Seat& seat : seats)
      next = std::copy_n(seat.trays[round % 2].begin(), all.size() / seats.size(), next);
    return true;
  };
  bootstrap.free_allgather = [](void* handle) { delete static_cast<Result*>(handle); };
  return bootstrap;
}

// By a path, because a wrapper may close the descriptors that it inherits.
void SharedBootstrap::bequeath(int rank) const {
  setenv(seats_variable, descriptor_path(owner_, file_.number()).c_str(), 1);
  setenv(rank_variable, std::to_string(rank).c_str(), 1);
}

void SharedBootstrap::note_departure(int rank) const {
  seats_[rank].has_departed.store(true, std::memory_order_release);
}

bool SharedBootstrap::is_awaited(int rank) const {
  return seats_[rank].is_awaited.load(std::memory_order_relaxed);
}

// The seats are never destroyed, since a static runtime finishes at the exit.
p2p::Bootstrap SharedBootstrap::own_bootstrap() {
  const char* const path = std::getenv(seats_variable);
  static const SharedBootstrap* const seats = [&] {
    if (path == nullptr) return warn_of_mpi_launcher(), new SharedBootstrap(1);
    Descriptor file(open(path, O_RDWR | O_CLOEXEC));
    if (!file.is_open())
      fail_with_errno(fmt::format("cannot reach `copse launch` through {}", path));
    return new SharedBootstrap(std::move(file));
  }();
  const int rank = path != nullptr ? number_in(rank_variable) : 0;
  if (rank < 0 || rank >= std::ssize(seats->seats_))
    fail(Fault::rank, "{} is not a rank of this job", rank_variable);
  if (seats->is_awaited(rank))
    fail(Fault::argument,
         "rank {} has a runtime that has not finished, and can have only one at a time", rank);
  own_seat_ = &seats->seats_[rank];
  return seats->bootstrap(rank);
}

void SharedBootstrap::note_awaited(bool is_awaited) {
  if (Seat* const seat = own_seat_) seat->is_awaited.store(is_awaited, std::memory_order_relaxed);
}

}  // namespace copse::launch
