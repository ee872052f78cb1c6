// random_mpi runs random legal MPI programs and checks every byte against a sequential model.
#include <fmt/core.h>
#include <mpi.h>

#include <charconv>
#include <cstdint>
#include <cstdio>
#include <string_view>

#include "failure.hpp"
#include "program.hpp"
#include "support/start_mpi.hpp"

namespace copse::test {
namespace {

struct Options {
  std::uint64_t seed = 0;
  std::uint64_t seconds = 0;
  std::uint64_t first_program = 0;
  bool replay = false;
};

bool parse(std::string_view text, std::uint64_t& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && end == text.end();
}

// Rank 0's verdict, passed on without the collectives under test.
bool agree(bool verdict, const Communicator& world) {
  whereabouts.activity = "waiting for the next program";
  if (world.rank != 0) {
    MPI_Recv(&verdict, 1, MPI_BYTE, 0, verdict_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return verdict;
  }
  for (int rank = 1; rank < world.size; ++rank) {
    MPI_Send(&verdict, 1, MPI_BYTE, rank, verdict_tag, MPI_COMM_WORLD);
  }
  return verdict;
}

// Returns a summary.
std::string run(const Options& options, const Communicator& world) {
  constexpr std::uint64_t programs_per_epoch = 100;  // The life of long-lived communicators.
  const double start = MPI_Wtime();
  Communicators long_lived;
  std::uint64_t number = options.first_program;
  std::int64_t calls = 0;
  for (bool more = true; more; ++number) {
    enter_program(options.seed, number, world.rank);
    if (long_lived.empty() || number % programs_per_epoch == 0) {
      long_lived = long_lived_communicators(mix(~options.seed, number / programs_per_epoch));
    }
    calls += Program(mix(options.seed, number), long_lived).run();
    const bool in_time = MPI_Wtime() - start < static_cast<double>(options.seconds);
    more = agree(in_time && !options.replay, world);
  }
  return fmt::format("checked {} programs and {} calls on {} ranks", number - options.first_program,
                     calls, world.size);
}

}  // namespace
}  // namespace copse::test

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  using namespace copse::test;
  copse::test::start_mpi(MPI_THREAD_SINGLE);
  const Communicator world(predefined<MPI_Comm>(MPI_COMM_WORLD), "world");
  Options options{.replay = argc == 4};
  if (argc < 3 || argc > 4 || !parse(argv[1], options.seed) || !parse(argv[2], options.seconds) ||
      (options.replay && !parse(argv[3], options.first_program))) {
    if (world.rank == 0) {
      fmt::print(stderr,
                 "usage: random_mpi SEED SECONDS [PROGRAM]\n"
                 "All are whole numbers. With PROGRAM, only that program of the seed runs.\n");
    }
    MPI_Finalize();
    return 2;
  }
  if (world.rank == 0) fmt::print("random_mpi: seed {}\n", options.seed);
  std::fflush(stdout);
  report_accidents();
  const std::string summary = run(options, world);
  whereabouts.activity = "MPI_Finalize";
  MPI_Finalize();
  if (world.rank == 0) fmt::print("random_mpi: {}\n", summary);
}
