// Uses the MPI and the C++ API, on the world and then on halves of it. The last runtime is left to
// MPI_Finalize. With an argument, one more is abandoned between the two.
#include <optional>

#include "copse/mpi.hpp"
#include "support/checks.hpp"

namespace {

// The MPI's call and copse's are under way at once. Each engine has one worker.
void sum_in_both_ways(const copse::Runtime& runtime, MPI_Comm communicator) {
  const copse::Communicator world = runtime.world();
  int by_mpi = 1;
  int by_api = 1;
  int size = 0;
  runtime.set_handler(0, [&](const copse::ActiveMessage& message) {
    if (message.source == world.size() - 1) size = message.header_as<int>();
  });
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(MPI_IN_PLACE, &by_mpi, 1, MPI_INT, MPI_SUM, communicator, &request);
  world.run(copse::scan(copse::one(by_api), copse::one(by_api), copse::Operator::sum));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int rank = 0; rank < world.size(); ++rank) runtime.send_active(rank, 0, copse::one(by_api));
  runtime.quiesce();
  std::printf("sums %d and %d with %zu worker\n", by_mpi, size,
              copse::test::workers_cores().size());
  std::fflush(stdout);
}

// It leaves a message behind that nobody has taken.
void abandon_a_runtime() {
  copse::test::error_of([] {
    const copse::MpiRuntime runtime(MPI_COMM_WORLD);
    runtime.send_active((runtime.rank() + 1) % runtime.size(), 0, {}).detach();
    throw copse::Error(copse::Fault::resource, "no luck");
  });
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  std::optional<copse::MpiRuntime> runtime;
  sum_in_both_ways(runtime.emplace(MPI_COMM_WORLD), MPI_COMM_WORLD);

  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, runtime->rank() % 2, -runtime->rank(), &half);
  if (argc > 1) {
    runtime.reset();
    abandon_a_runtime();
  }
  sum_in_both_ways(runtime.emplace(half), half);
  MPI_Comm_free(&half);
  MPI_Finalize();
  std::printf("%s\n", copse::test::error_of([&] { runtime->poll(); }).c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
