// What requests cost when a program makes many.
#include <array>
#include <numeric>
#include <vector>

#include "pmpi/cases/handles.hpp"
#include "support/allocations.hpp"

namespace copse::test {

// A transport's queues grow whenever one rank is further ahead than ever before. So some lap,
// rather than each, must be free of allocations.
TEST_CASE("requests allocate nothing in the steady state") {
  std::vector<int> data(20'000);
  const Type every_other(MPI_Type_vector, 100, 1, 2, MPI_INT);
  const long at_first = allocations;
  long fewest = -1;
  for (int lap = 0; lap < 20; ++lap) {
    const long before = allocations;
    for (int i = 0; i < 20; ++i) {
      std::array<MPI_Request, 4> requests{};
      MPI_Iallreduce(MPI_IN_PLACE, data.data(), 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
                     requests.data());
      MPI_Ibcast(&data[2], 1, every_other, 0, MPI_COMM_WORLD, &requests[1]);
      MPI_Iallreduce(MPI_IN_PLACE, &data[1000], 19'000, MPI_INT, MPI_MAX, MPI_COMM_WORLD,
                     &requests[2]);
      MPI_Ibarrier(MPI_COMM_WORLD, &requests[3]);
      std::array<MPI_Status, 4> statuses{};
      MPI_Waitall(4, requests.data(), statuses.data());
    }
    const long made = allocations - before;
    fewest = lap == 0 ? made : std::min(fewest, made);
  }
  CHECK(allocations > at_first);
  if (std::getenv("COPSE_PROFILE") == nullptr) CHECK(fewest == 0);
}

TEST_CASE("16000 short bcasts, then one Waitall") {
  std::vector<int> expected(16'000);
  std::iota(expected.begin(), expected.end(), 0);
  std::vector<int> data = rank_in() == 0 ? expected : std::vector<int>(expected.size());
  std::vector<MPI_Request> requests(data.size());
  std::vector<MPI_Status> statuses(data.size());
  for (std::size_t i = 0; i < data.size(); ++i)
    MPI_Ibcast(&data[i], 1, MPI_INT, 0, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), statuses.data());
  CHECK(data == expected);
}

}  // namespace copse::test
