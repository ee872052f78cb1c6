// Times 8-byte messages between two ranks, and prints the median microseconds for one: through the
// MPI, and through copse's C++ API. The two take turns, because a virtual machine's cores move.
//
//   messages latency     half a round trip of blocking calls
//   messages stream      blocking sends one way, answered after every 64
//   messages window      the same with 64 requests at a time, as in osu_mbw_mr
//   messages put|active  as latency, but copse uses a put and a post, or an active message
#include <algorithm>
#include <array>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "copse/mpi.hpp"

namespace copse::bench {
namespace {

constexpr int window = 64;
using Values = std::array<long, window>;

struct ByMpi {
  void send(const long& value) const { MPI_Send(&value, 1, MPI_LONG, other, 0, MPI_COMM_WORLD); }
  void receive(long& value) const {
    MPI_Recv(&value, 1, MPI_LONG, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
  void start_send(const long& value, int i) {
    MPI_Isend(&value, 1, MPI_LONG, other, 0, MPI_COMM_WORLD, &requests[i]);
  }
  void start_receive(long& value, int i) {
    MPI_Irecv(&value, 1, MPI_LONG, other, 0, MPI_COMM_WORLD, &requests[i]);
  }
  void wait() { MPI_Waitall(window, requests.data(), statuses.data()); }

  int other;
  std::array<MPI_Request, window> requests{};
  std::array<MPI_Status, window> statuses{};
};

struct ByCopse {
  void send(const long& value) const { world.send(other, 0, one(value)); }
  void receive(long& value) const { world.receive(other, 0, one(value)); }
  void start_send(const long& value, int i) {
    requests[i] = world.start_send(other, 0, one(value));
  }
  void start_receive(long& value, int i) {
    requests[i] = world.start_receive(other, 0, one(value));
  }
  void wait() { wait_all(requests); }

  Communicator world;
  int other = 1 - world.rank();
  std::array<Request, window> requests{};
};

struct ByPuts {
  void send(const long& value) const {
    runtime.put(one(value), {keys[other]});
    world.post(other, 0);
  }
  void receive(long& value) const {
    world.wait(other, 0);
    value = inbox;
  }

  const Runtime& runtime;
  Communicator world = runtime.world();
  int other = 1 - world.rank();
  long inbox = 0;
  Segment segment = runtime.attach(one(inbox));
  std::vector<SegmentKey> keys = world.allgatherv(std::array{segment.key()}).values;
};

class ByHandlers {
 public:
  explicit ByHandlers(const Runtime& runtime) : runtime_(runtime) {
    runtime.set_handler(0, [&](const ActiveMessage& got) { inbox_ = got.header_as<long>(); });
  }

  void send(const long& value) const { runtime_.send_active(1 - runtime_.rank(), 0, one(value)); }
  void receive(long& value) {
    runtime_.wait_until([&] { return inbox_ >= 0; });
    value = std::exchange(inbox_, -1);
  }

 private:
  const Runtime& runtime_;
  long inbox_ = -1;
};

void ping_pong(int rank, auto& way, Values& values) {
  for (long& value : values) {
    if (rank == 1) way.receive(value);
    way.send(value);
    if (rank == 0) way.receive(value);
  }
}

template <class Way>
void stream(int rank, Way& way, Values& values, bool blocks) {
  if (blocks) {
    for (long& value : values) rank == 0 ? way.send(value) : way.receive(value);
  } else {
    for (int i = 0; i < window; ++i)
      rank == 0 ? way.start_send(values[i], i) : way.start_receive(values[i], i);
    way.wait();
  }
  rank == 0 ? way.receive(values[0]) : way.send(values[0]);
}

// `exchange` takes so many `messages`, and leaves rank 0's values on both ranks.
void race(int rank, int messages, auto exchange, auto&& own) {
  constexpr int repeats = 10;
  const auto sample = [&](auto& way, long round) {
    Values values{};
    if (rank == 0) values.fill(round);
    exchange(way, values);
    const Clock::time_point start = Clock::now();
    for (int i = 0; i < repeats; ++i) exchange(way, values);
    const std::chrono::duration<double, std::micro> taken = Clock::now() - start;
    if (std::ranges::count(values, round) != window)
      fail(Fault::mismatch, "a wrong value has come");
    return taken.count() / (repeats * messages);
  };
  ByMpi mpi{1 - rank};
  std::array<double, 301> rivals{};
  std::array<double, 301> owns{};
  for (std::size_t round = 0; round < owns.size(); ++round) {
    rivals[round] = sample(mpi, static_cast<long>(round));
    owns[round] = sample(own, static_cast<long>(round));
  }
  std::ranges::sort(rivals);
  std::ranges::sort(owns);
  if (rank == 0)
    fmt::print("figures {:.4f} {:.4f}\n", rivals[rivals.size() / 2], owns[owns.size() / 2]);
}

void measure(std::string_view pattern, int rank) {
  const MpiRuntime runtime(MPI_COMM_WORLD);
  const auto both_ways = [&](auto& way, Values& values) { ping_pong(rank, way, values); };
  if (pattern == "put") return race(rank, 2 * window, both_ways, ByPuts{runtime});
  if (pattern == "active") return race(rank, 2 * window, both_ways, ByHandlers(runtime));
  if (pattern == "latency") return race(rank, 2 * window, both_ways, ByCopse{runtime.world()});
  if (pattern != "stream" && pattern != "window") fail(Fault::argument, "no pattern {}", pattern);
  const bool blocks = pattern == "stream";
  const auto one_way = [&](auto& way, Values& values) { stream(rank, way, values, blocks); };
  race(rank, window, one_way, ByCopse{runtime.world()});
}

}  // namespace
}  // namespace copse::bench

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (argc != 2 || ranks != 2)
    copse::fail(copse::Fault::argument, "usage: mpiexec -n 2 messages PATTERN");
  copse::bench::measure(argv[1], rank);
  return MPI_Finalize();
} catch (...) {
  copse::notice(copse::Error::current().what());
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
