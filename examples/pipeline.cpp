// Batches flow through the ranks, each of which adds its own rank to every value. A rank puts a
// batch into a slot of the next one's, and posts. The next posts back when the slot is free.
//
//   copse launch -n 4 pipeline
#include <algorithm>
#include <array>
#include <cstdio>
#include <numeric>

#include "copse/copse.hpp"

namespace {

constexpr int batches = 1000;
constexpr int slots = 4;
enum Signal : std::uint8_t { filled, emptied };

using Batch = std::array<long, 512>;

// The sum of all that has left the last rank.
long run_stage(const copse::Runtime& runtime) {
  const copse::Communicator world = runtime.world();
  const int rank = world.rank();
  std::array<Batch, slots> inbox{};
  const copse::Segment segment = runtime.attach(inbox);
  const std::vector keys = world.allgatherv(std::array{segment.key()}).values;

  long sum = 0;
  for (int number = 0; number < batches; ++number) {
    const std::size_t slot = number % slots;
    Batch& batch = inbox.at(slot);
    if (rank == 0) {
      batch.fill(number);
    } else {
      world.wait(rank - 1, filled);
    }
    for (long& value : batch) value += rank;

    if (rank == world.size() - 1) {
      sum += std::reduce(batch.begin(), batch.end());
    } else {
      if (number >= slots) world.wait(rank + 1, emptied);
      runtime.put(batch, {keys[rank + 1], slot * sizeof(Batch)}).local.wait();
      world.post(rank + 1, filled);
    }
    if (rank > 0) world.post(rank - 1, emptied);
  }
  return sum;
}

}  // namespace

int main(int argc, char** argv) try {
  const copse::Runtime runtime(argc, argv);
  const long sum = run_stage(runtime);
  if (runtime.rank() == runtime.size() - 1)
    std::printf("%d batches through %d stages add up to %ld\n", batches, runtime.size(), sum);
} catch (const std::exception& error) {
  std::fprintf(stderr, "pipeline: %s\n", error.what());
  return 1;
}
