#include "pmpi/roll_call.hpp"

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <numeric>
#include <vector>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "copse/ring.hpp"
#include "p2p/rdma.hpp"
#include "pmpi/errors.hpp"
#include "pmpi/host.hpp"

namespace copse::pmpi {
namespace {

// The ranks of a large job leave MPI_Init further apart. Each waits a little longer than the one
// before it, so that the launcher has ended most of them before they repeat the message.
Seconds patience_of(const Ring& world, const Settings& settings) {
  return settings.connect_limit * (1 + world.ranks / 512.0) + Seconds(0.01 * world.origin);
}

// Stops the process unless it is destroyed in time.
std::jthread start_alarm(Seconds patience) {
  return start_thread("copse-roll-call", [patience](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, patience, [] { return false; });
    if (stop.stop_requested()) return;
    notice(fmt::format(
        "some ranks have not joined start-up within {:.0f} s (COPSE_CONNECT_SECONDS), and probably "
        "run without copse. Start every rank through `copse run`, and give COPSE_DISABLE to all or "
        "to none",
        patience.count()));
    std::_Exit(2);
  });
}

JobFacts own_facts(int rank, const Settings& settings, SessionVote sessions) {
  return {ObstacleVote::of_this_rank(rank, settings),
          rank == 0 ? getpid() : 0,
          p2p::has_active_rdma_device(),
          settings.asks_for_libfabric(),
          !has_thread_multiple(),
          sessions};
}

// A rank may hear of another several times, which changes nothing.
JobFacts combine(const JobFacts& a, const JobFacts& b) {
  return {ObstacleVote::combine(a.obstacle, b.obstacle),
          std::max(a.first_pid, b.first_pid),
          a.has_rdma || b.has_rdma,
          a.asks_for_libfabric || b.asks_for_libfabric,
          a.lacks_thread_multiple || b.lacks_thread_multiple,
          a.sessions == b.sessions ? a.sessions : SessionVote::nothing};
}

// Swaps facts with the ranks that are up to `reach` times `stride` ahead or behind.
JobFacts swap_facts(MPI_Comm comm, const Ring& world, std::int64_t stride, std::int64_t reach,
                    JobFacts known) {
  std::vector<int> counts(world.ranks);
  std::vector<int> offsets(world.ranks);
  int peers = 0;
  for (std::int64_t step = -reach; step <= reach; ++step) {
    const int peer = world.ahead(step * stride % world.ranks);
    if (peer == world.origin || counts[peer] > 0) continue;
    counts[peer] = sizeof known;
    offsets[peer] = peers++ * static_cast<int>(sizeof known);
  }
  const std::vector<JobFacts> sent(peers, known);
  std::vector<JobFacts> heard(peers);
  const std::vector<MPI_Datatype> types(world.ranks, MPI_BYTE);
  check(PMPI_Alltoallw(sent.data(), counts.data(), offsets.data(), types.data(), heard.data(),
                       counts.data(), offsets.data(), types.data(), comm));
  return std::accumulate(heard.begin(), heard.end(), known, combine);
}

}  // namespace

// A rank without copse is running the program already, and none of its calls may take our bytes. A
// receive with wildcards could take a message, and any nonblocking collective could take those of
// any other. But each kind of blocking collective has a tag of its own. So this is a dissemination
// that is made of the kind that a program is least likely to begin with. Its radix is odd, and just
// high enough for three rounds: each of 100,000 ranks has 138 peers.
JobFacts call_roll(MPI_Comm comm, const Settings& settings, SessionVote sessions) {
  Ring world{};
  check(PMPI_Comm_size(comm, &world.ranks));
  check(PMPI_Comm_rank(comm, &world.origin));
  JobFacts facts = own_facts(world.origin, settings, sessions);
  if (world.ranks == 1) return facts;
  const std::jthread alarm = start_alarm(patience_of(world, settings));
  std::int64_t radix = 3;
  while (radix * radix * radix < world.ranks) radix += 2;
  for (std::int64_t stride = 1; stride < world.ranks; stride *= radix)
    facts = swap_facts(comm, world, stride, radix / 2, facts);
  return facts;
}

}  // namespace copse::pmpi
