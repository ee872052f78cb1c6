// Two MPI ranks pass a buffer back and forth. The worker moves it while they compute.
//
//   mpiexec -n 2 ping_pong
#include <algorithm>
#include <cstdio>
#include <vector>

#include "copse/mpi.hpp"

namespace {

constexpr int rounds = 100;

// It never calls copse or the MPI.
double compute(double x) {
  for (int step = 0; step < 100'000; ++step) x = 3.9 * x * (1 - x);
  return x;
}

// Each rank adds 1 to the ball before it passes it on. True if all of that has arrived.
bool play(const copse::Runtime& runtime) {
  const copse::Communicator world = runtime.world();
  const copse::Offload offload(runtime);
  const int other = 1 - world.rank();
  std::vector<int> ball(100'000);
  double x = 0.5;
  int arrivals = 0;
  for (int pass = 0; pass < 2 * rounds; ++pass) {
    copse::Request request;
    if (pass % 2 == world.rank()) {
      for (int& value : ball) ++value;
      request = offload.send(world, other, 0, ball);
    } else {
      request = offload.receive(world, other, 0, ball, [&](const copse::Status&) { ++arrivals; });
    }
    x = compute(x);
    request.wait();
  }
  std::printf("rank %d: %d arrivals, the ball holds %d, x = %.3f\n", world.rank(), arrivals,
              ball.back(), x);
  return std::ranges::count(ball, 2 * rounds) == std::ssize(ball);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool is_right = false;
  try {
    const copse::MpiRuntime runtime(MPI_COMM_WORLD);
    if (runtime.size() != 2) throw std::invalid_argument("this needs two ranks");
    is_right = play(runtime);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "ping_pong: %s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return is_right ? 0 : 1;
}
