#include <array>
#include <utility>
#include <vector>

#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

// A communicator that counts its errors and goes on. Errors anywhere else are still fatal.
class Forgiving : public Comm {
 public:
  Forgiving() : Comm(MPI_Comm_dup, MPI_COMM_WORLD) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(*this, handler);
    MPI_Errhandler_free(&handler);
  }

  // The class of an error that has reached the handler once, and that the call has returned.
  static int class_of(int code) {
    CHECK(code == told_);
    return class_told();
  }

  static int class_told() {
    CHECK(std::exchange(errors_, 0) == 1);
    int error_class = MPI_SUCCESS;
    MPI_Error_class(told_, &error_class);
    return error_class;
  }

 private:
  // NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
  static void count_error(MPI_Comm*, int* code, ...) {
    ++errors_;
    told_ = *code;
  }

  static inline int errors_ = 0;
  static inline int told_ = MPI_SUCCESS;
};

}  // namespace

// Only rank 0 makes these calls, and the ranks must still be in step afterwards.
TEST_CASE("invalid arguments") {
  const Forgiving comm;
  check_sum(comm);
  std::array<int, 16> in{};
  std::array<int, 16> out{};
  MPI_Datatype uncommitted = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(2, MPI_INT, &uncommitted);
  // MPICH 5 returns success once a handler of the program's has been told.
  const bool returns_errors = PMPI_Bcast(in.data(), -1, MPI_INT, 0, comm) != MPI_SUCCESS;
  CHECK(Forgiving::class_told() == MPI_ERR_COUNT);
  const auto refused_as = [&](int error_class, int code) {
    CHECK((returns_errors ? Forgiving::class_of(code) : Forgiving::class_told()) == error_class);
  };
  const auto sum = [&](const void* from, void* to, MPI_Datatype type, MPI_Op op) {
    return MPI_Allreduce(from, to, 1, type, op, comm);
  };
  if (rank_in() == 0) {
    refused_as(MPI_ERR_ROOT, MPI_Bcast(in.data(), 1, MPI_INT, size_of(), comm));
    refused_as(MPI_ERR_ROOT, MPI_Bcast(in.data(), 1, MPI_INT, -1, comm));
    refused_as(MPI_ERR_COUNT, MPI_Bcast(in.data(), -1, MPI_INT, 0, comm));
    refused_as(MPI_ERR_TYPE, MPI_Bcast(in.data(), 1, MPI_DATATYPE_NULL, 0, comm));
    refused_as(MPI_ERR_TYPE, MPI_Bcast(in.data(), 1, uncommitted, 0, comm));
    refused_as(MPI_ERR_OP, sum(in.data(), out.data(), MPI_INT, MPI_OP_NULL));
    refused_as(MPI_ERR_OP, sum(in.data(), out.data(), MPI_INT, MPI_REPLACE));
    refused_as(MPI_ERR_OP, sum(in.data(), out.data(), MPI_DOUBLE, MPI_BAND));
    refused_as(MPI_ERR_COUNT, MPI_Scatter(in.data(), 1, MPI_INT, out.data(), -1, MPI_INT, 1, comm));
#ifndef OPEN_MPI  // It does not look for these, or tells MPI_COMM_WORLD
    refused_as(MPI_ERR_BUFFER, sum(in.data(), MPI_IN_PLACE, MPI_INT, MPI_SUM));
    refused_as(MPI_ERR_BUFFER, MPI_Bcast(nullptr, 1, MPI_INT, 0, comm));
#ifdef MPICH  // whose handles are all ints
    refused_as(MPI_ERR_TYPE, MPI_Bcast(in.data(), 1, MPI_SUM, 0, comm));
#endif
    refused_as(MPI_ERR_BUFFER, sum(in.data(), in.data(), MPI_INT, MPI_SUM));
    refused_as(MPI_ERR_BUFFER, MPI_Reduce(nullptr, out.data(), 1, MPI_INT, MPI_SUM, 1, comm));
    refused_as(MPI_ERR_BUFFER, MPI_Allgather(in.data(), 1, MPI_INT, in.data(), 1, MPI_INT, comm));
    refused_as(MPI_ERR_BUFFER, MPI_Gather(in.data(), 1, MPI_INT, nullptr, 1, MPI_INT, 0, comm));
#endif
  }
  MPI_Type_free(&uncommitted);
  check_sum(comm);
}

TEST_CASE("mistakes that the MPI cannot see on one rank") {
  CHECK(Forgiving::class_of(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, Forgiving())) == MPI_ERR_ARG);
  std::vector<int> in(size_of() + 1);
  std::vector<int> out(size_of() + 1);
  CHECK(Forgiving::class_of(MPI_Allgather(in.data(), 2, MPI_INT, out.data(), 1, MPI_INT,
                                          Forgiving())) == MPI_ERR_TRUNCATE);
  CHECK(Forgiving::class_of(MPI_Allreduce(in.data(), out.data(), 1 + rank_in(), MPI_INT, MPI_SUM,
                                          Forgiving())) == MPI_ERR_TRUNCATE);
}

TEST_CASE("mistakes with a datatype that is nested too deeply") {
  const Forgiving comm;
  std::vector<MPI_Datatype> types{MPI_INT};
  while (types.size() <= 1001) {
    types.emplace_back();
    MPI_Type_contiguous(1, types.end()[-2], &types.back());
  }
  MPI_Type_commit(&types[1000]);
  MPI_Type_commit(&types[1001]);
  int value = rank_in() + 1;
  CHECK(Forgiving::class_of(MPI_Bcast(&value, 1, types[1001], 0, Forgiving())) == MPI_ERR_ARG);
  CHECK(MPI_Bcast(&value, 1, types[1000], 0, comm) == MPI_SUCCESS);
  CHECK(value == 1);
  for (; types.size() > 1; types.pop_back()) MPI_Type_free(&types.back());
}

TEST_CASE("mistakes with requests") {
  const Forgiving comm;
  std::array<int, 2> data{};
  MPI_Request request = MPI_REQUEST_NULL;
  if (has_mpi4()) {
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    CHECK(Forgiving::class_of(MPI_Start(&request)) == MPI_ERR_REQUEST);
    CHECK(Forgiving::class_of(MPI_Request_free(&request)) == MPI_ERR_REQUEST);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    CHECK(MPI_Request_free(&request) == MPI_SUCCESS);
  }

  for (int i = 0; i < 10; ++i) check_sum(comm);
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 + rank_in(), MPI_INT, MPI_SUM, comm, &request);
  CHECK(Forgiving::class_of(MPI_Wait(&request, MPI_STATUS_IGNORE)) == MPI_ERR_TRUNCATE);
  CHECK(request == MPI_REQUEST_NULL);

  const Forgiving other;
  for (int i = 0; i < 10; ++i) check_sum(other);
  std::array<MPI_Request, 2> requests{};
  MPI_Ibarrier(MPI_COMM_WORLD, &requests.front());
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 + rank_in(), MPI_INT, MPI_SUM, other,
                 &requests.back());
  std::array<MPI_Status, 2> statuses{};
  statuses.front().MPI_ERROR = -1;
  CHECK(MPI_Waitall(2, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  CHECK(statuses.front().MPI_ERROR == MPI_SUCCESS);
  CHECK(Forgiving::class_of(statuses.back().MPI_ERROR) == MPI_ERR_TRUNCATE);
}

TEST_CASE("MPI_Testall reports a mistake once all requests are done") {
  const Forgiving comm;
  for (int i = 0; i < 10; ++i) check_sum(comm);
  std::array<int, 3> data{};
  std::array<MPI_Request, 2> requests{};
  MPI_Irecv(&data.back(), 1, MPI_INT, rank_in(), 0, comm, &requests.front());
  MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1 + rank_in(), MPI_INT, MPI_SUM, comm,
                 &requests.back());
  int done = 0;
  while (done == 0) MPI_Request_get_status(requests.back(), &done, MPI_STATUS_IGNORE);
  CHECK(Forgiving::class_told() == MPI_ERR_TRUNCATE);
  std::array<MPI_Status, 2> statuses{};
  CHECK(MPI_Testall(2, requests.data(), &done, statuses.data()) == MPI_SUCCESS);
  CHECK(done == 0);

  const int word = 7;
  MPI_Send(&word, 1, MPI_INT, rank_in(), 0, comm);
  int code = MPI_SUCCESS;
  while (done == 0 && code == MPI_SUCCESS)
    code = MPI_Testall(2, requests.data(), &done, statuses.data());
  CHECK(code == MPI_ERR_IN_STATUS);
  CHECK(data.back() == word);
  CHECK(statuses.front().MPI_ERROR == MPI_SUCCESS);
  CHECK(Forgiving::class_of(statuses.back().MPI_ERROR) == MPI_ERR_TRUNCATE);
  CHECK(statuses.back().MPI_SOURCE == MPI_ANY_SOURCE);
}

TEST_CASE("a reduce that is in place on every rank") {
  int value = 1;
  MPI_Reduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  CHECK(value == (rank_in() == 0 ? size_of() : 1));
}

TEST_CASE("an operator that only the MPI defines") {
  const char own = static_cast<char>(1 + rank_in());
  char sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallreduce(&own, &sum, 1, MPI_CHAR, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(sum == size_of() * (size_of() + 1) / 2);
}

}  // namespace copse::test
