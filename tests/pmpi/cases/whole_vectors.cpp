// Operators of the program's that treat elements differently by their position.
#include <algorithm>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// Sums all elements but the last, of which it takes the maximum.
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void sum_then_max(void* in, void* in_out, int* count, MPI_Datatype*) {
  const int* const left = static_cast<const int*>(in);
  int* const right = static_cast<int*>(in_out);
  for (int i = 0; i < *count - 1; ++i) right[i] += left[i];
  right[*count - 1] = std::max(left[*count - 1], right[*count - 1]);
}

// Of so many ranks, each of which gives its number plus one.
std::vector<int> folded(int count, int ranks) {
  std::vector<int> result(count, ranks * (ranks + 1) / 2);
  result.back() = ranks;
  return result;
}

}  // namespace

TEST_CASE("an operator sums all elements but the last") {
  const MPI_Comm world = MPI_COMM_WORLD;
  const int rank = rank_in();
  const int size = size_of();
  for (const bool commutes : {true, false}) {
    const Operator op(sum_then_max, commutes);
    for (const int count : {6, 3000, 400'000}) {
      CAPTURE(count);
      const std::vector<int> own(1L * count * size, rank + 1);
      std::vector<int> out(count);
      MPI_Allreduce(own.data(), out.data(), count, MPI_INT, op, world);
      CHECK((out == folded(count, size)));
      MPI_Scan(own.data(), out.data(), count, MPI_INT, op, world);
      CHECK((out == folded(count, rank + 1)));
      MPI_Exscan(own.data(), out.data(), count, MPI_INT, op, world);
      if (rank > 0) CHECK((out == folded(count, rank)));
      MPI_Reduce(own.data(), out.data(), count, MPI_INT, op, 1, world);
      if (rank == 1) CHECK((out == folded(count, size)));

      const std::vector<int> all = folded(count * size, size);
      MPI_Reduce_scatter_block(own.data(), out.data(), count, MPI_INT, op, world);
      CHECK(std::equal(out.begin(), out.end(), all.begin() + 1L * rank * count));
      out.assign(count, 0);
      MPI_Reduce_scatter(own.data(), out.data(), std::vector<int>(size, count).data(), MPI_INT, op,
                         world);
      CHECK(std::equal(out.begin(), out.end(), all.begin() + 1L * rank * count));
    }
  }
}

}  // namespace copse::test
