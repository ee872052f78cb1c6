// Mistakes that only some ranks can see, under MPI_ERRORS_RETURN.
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// After `mistake`, each rank must learn of it by the next call that needs all ranks.
void check_all_ranks_learn(MPI_Comm comm, auto mistake, int expected_class = MPI_ERR_TRUNCATE) {
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  mistake();
  int one = 1;
  int error_class = MPI_SUCCESS;
  MPI_Error_class(MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_INT, MPI_SUM, comm), &error_class);
  CHECK(error_class == expected_class);
}

void bcast_more_than_expected(MPI_Comm comm, int count) {
  check_all_ranks_learn(comm, [&] {
    std::vector<int> data(count);
    const int code = MPI_Bcast(data.data(), rank_in() == 1 ? 1 : count, MPI_INT, 0, comm);
    if (rank_in() == 1) CHECK(code != MPI_SUCCESS);
  });
}

}  // namespace

TEST_CASE("a rank expects one int of a short bcast") {
  bcast_more_than_expected(MPI_COMM_WORLD, 10);
}

TEST_CASE("a rank expects one int of a long bcast on a new communicator") {
  bcast_more_than_expected(Comm(MPI_Comm_dup, MPI_COMM_WORLD), 1'000'000);
}

TEST_CASE("a late rank gets an error or the right data from a root that has failed") {
  const Comm fresh(MPI_Comm_dup, MPI_COMM_WORLD);
  check_all_ranks_learn(fresh, [&] {
    constexpr int count = 1'000'000;
    std::vector<int> data(count, rank_in() == 0 ? 7 : 0);
    if (rank_in() == 2) usleep(1'500'000);
    const int code = MPI_Bcast(data.data(), rank_in() == 1 ? 1 : count, MPI_INT, 0, fresh);
    if (code == MPI_SUCCESS) CHECK(std::ranges::count(data, 7) == count);
  });
}

TEST_CASE("the root of a gather has no room for its own block") {
  check_all_ranks_learn(MPI_COMM_WORLD, [] {
    std::vector<int> data(2L * size_of() + 2);
    const int code = MPI_Gather(&data.end()[-2], rank_in() == 0 ? 2 : 1, MPI_INT, data.data(), 1,
                                MPI_INT, 0, MPI_COMM_WORLD);
    if (rank_in() == 0) CHECK(code != MPI_SUCCESS);
  });
}

TEST_CASE("a rank that is not the root gathers in place") {
  const auto gather = [] {
    std::vector<int> data(size_of() + 1);
    const int code = MPI_Gather(rank_in() == 1 ? MPI_IN_PLACE : &data.back(), 1, MPI_INT,
                                data.data(), 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank_in() <= 1) CHECK(code != MPI_SUCCESS);
  };
  check_all_ranks_learn(MPI_COMM_WORLD, gather, MPI_ERR_ARG);
}

#ifdef OPEN_MPI
TEST_CASE("receives in a type that has not been committed") {
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &pair);
  const std::vector own(2, rank_in());
  std::vector<int> all(2L * size_of(), untouched);
  MPI_Gather(own.data(), 2, MPI_INT, all.data(), 1, pair, 0, MPI_COMM_WORLD);
  std::vector<int> back(2, untouched);
  MPI_Scatter(all.data(), 2, MPI_INT, back.data(), 1, pair, 0, MPI_COMM_WORLD);
  CHECK(back == own);
  all.assign(all.size(), untouched);
  MPI_Allgather(own.data(), 2, MPI_INT, all.data(), 1, pair, MPI_COMM_WORLD);
  CHECK(all.back() == size_of() - 1);
  MPI_Type_free(&pair);
}
#endif

TEST_CASE("a disagreement in shared memory leaves other communicators working") {
  const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);
  for (int call = 0; call < 10; ++call) check_sum(comm);
  bcast_more_than_expected(comm, 10);
  check_sum(MPI_COMM_WORLD);
  check_sum(Comm(MPI_Comm_dup, MPI_COMM_WORLD));
}

TEST_CASE("an alltoallv has one address for both buffers") {
  constexpr int count = 1 << 20;
  const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  const std::vector counts{count, count};
  const std::vector equal_counts{count, count};
  const std::vector starts{0, count};
  for (const int* const receive_counts : {counts.data(), equal_counts.data()}) {
    std::vector<int> data(2L * count);
    const auto exchange = [&](auto alltoallv) {
      std::fill_n(data.begin(), count, 10 * rank_in());
      std::fill_n(data.begin() + count, count, 10 * rank_in() + 1);
      return alltoallv(data.data(), counts.data(), starts.data(), MPI_INT, data.data(),
                       receive_counts, starts.data(), MPI_INT, comm) == MPI_SUCCESS;
    };
    const bool mpi_allows_it = exchange(PMPI_Alltoallv);
    CHECK(exchange(MPI_Alltoallv) == mpi_allows_it);
    if (!mpi_allows_it) continue;
    CHECK(std::count(data.begin(), data.begin() + count, rank_in()) == count);
    CHECK(std::count(data.begin() + count, data.end(), 10 + rank_in()) == count);
  }
  check_sum(comm);
}

}  // namespace copse::test
