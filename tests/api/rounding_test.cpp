// A request rounds as its thread did when it was started, whichever thread folds for it, and when.
#include <array>
#include <cfenv>
#include <cmath>

#include "halo/trial.hpp"
#include "job.hpp"

namespace copse::test {
namespace {

constexpr double crumb = 1e-30;
constexpr std::array modes{FE_UPWARD, FE_DOWNWARD};
// 1 + crumb in the first mode, and 1 - crumb in the second. Any other mode gives 1.
const std::array sums{std::nextafter(1.0, 2.0), std::nextafter(1.0, 0.0)};

double crumb_for(std::size_t mode) { return modes.at(mode) == FE_UPWARD ? crumb : -crumb; }

enum class Finisher : std::uint8_t { program, worker };

// On two ranks. Rank 0 has left both modes before rank 1 starts anything, and so before it folds.
void run_in_each_mode(const Communicator& world, Finisher finisher, auto start) {
  if (world.rank() == 1) world.wait(0);
  std::array<Request, modes.size()> requests;
  for (std::size_t mode = 0; mode < modes.size(); ++mode) {
    std::fesetround(modes[mode]);
    requests[mode] = start(mode);
  }
  std::fesetround(FE_TONEAREST);
  if (world.rank() == 0) world.post(1, 0);
  if (finisher == Finisher::worker)
    REQUIRE(sleep_until([&] { return std::ranges::all_of(requests, &Request::is_done); }));
  wait_all(requests);
  // On x86, fegetround() reads only the x87's mode.
  const volatile double one = 1;
  CHECK(one + crumb == 1);
  CHECK(one - crumb == 1);
}

void check_allreduces(const Communicator& world, auto start) {
  for (const Finisher finisher : {Finisher::program, Finisher::worker}) {
    std::array<double, modes.size()> own{};
    std::array<double, modes.size()> results{};
    run_in_each_mode(world, finisher, [&](std::size_t mode) {
      own[mode] = world.rank() == 0 ? 1 : crumb_for(mode);
      return start(allreduce(one(own[mode]), one(results[mode]), Operator::sum));
    });
    CHECK(results == sums);
  }
}

}  // namespace

TEST_CASE("each collective keeps the rounding that it was started with") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    check_allreduces(world, [&](const Collective& call) { return world.start(call); });
  });
}

TEST_CASE("each offloaded collective keeps the rounding that it was submitted with") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    const Offload offload(runtime);
    check_allreduces(world, [&](const Collective& call) { return offload.start(world, call); });
  });
}

TEST_CASE("each halo's reverse keeps the rounding that it was started with") {
  on_each_transport(2, [](Runtime& runtime) {
    const Communicator world = runtime.world();
    for (const Finisher finisher : {Finisher::program, Finisher::worker}) {
      std::array<std::vector<double>, modes.size()> cells;
      std::array<Halo, modes.size()> halos;
      for (std::size_t mode = 0; mode < modes.size(); ++mode) {
        cells[mode] = {crumb_for(mode), 1, 1, crumb_for(mode)};
        halos[mode] = Halo(world, ring_of(2, 2), {cells[mode]});
      }
      run_in_each_mode(world, finisher,
                       [&](std::size_t mode) { return halos[mode].start_reverse(); });
      CHECK(std::array{cells[0][1], cells[1][1]} == sums);
    }
  });
}

}  // namespace copse::test
