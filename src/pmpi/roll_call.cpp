#include "pmpi/roll_call.hpp"

#include <mpi.h>

#include <array>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "base/log.hpp"
#include "base/thread.hpp"
#include "copse/ring.hpp"
#include "pmpi/errors.hpp"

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

}  // namespace

// A rank without copse is running the program already, and none of its calls may take our bytes. A
// receive with wildcards could take a message, and any nonblocking collective could take those of
// any other. But each kind of blocking collective has a tag of its own. So this is a dissemination
// barrier that is made of the kind that a program is least likely to begin with.
void call_roll(const Settings& settings) {
  Ring world{};
  check(PMPI_Comm_size(MPI_COMM_WORLD, &world.ranks));
  check(PMPI_Comm_rank(MPI_COMM_WORLD, &world.origin));
  if (world.ranks == 1) return;
  const std::jthread alarm = start_alarm(patience_of(world, settings));
  const std::vector<MPI_Datatype> types(world.ranks, MPI_BYTE);
  for (std::int64_t distance = 1; distance < world.ranks; distance *= 2) {
    std::vector<int> counts(world.ranks);
    std::vector<int> offsets(world.ranks);
    counts[world.ahead(distance)] = counts[world.behind(distance)] = 1;
    offsets[world.behind(distance)] = 1;
    const std::array<char, 2> sent{};
    std::array<char, 2> received{};
    check(PMPI_Alltoallw(sent.data(), counts.data(), offsets.data(), types.data(), received.data(),
                         counts.data(), offsets.data(), types.data(), MPI_COMM_WORLD));
  }
}

}  // namespace copse::pmpi
