#include <array>
#include <deque>
#include <filesystem>

#include "pmpi/cases/handles.hpp"
#include "support/checks.hpp"

#if defined(MPICH) && MPI_VERSION >= 4  // conda-forge's MPICH 3 has no mpi_f08
extern "C" void mpi_barrier_f08_(const MPI_Fint* comm, MPI_Fint* optional_code);
#endif

namespace copse::test {
namespace {

// Long enough to go through messages and then through slots.
void use(MPI_Comm comm) {
  for (int round = 0; round < 12; ++round) check_sum(comm, round);
}

auto open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace

TEST_CASE("every kind of intracommunicator") {
  use(MPI_COMM_SELF);
  const Comm reversed(MPI_Comm_split, MPI_COMM_WORLD, rank_in() % 2, -rank_in());
  const Comm early_twin(MPI_Comm_dup, reversed);
  use(reversed);
  const Comm late_twin(MPI_Comm_dup, reversed);
  const Comm grandchild(MPI_Comm_dup_with_info, late_twin, MPI_INFO_NULL);
  for (const MPI_Comm& comm : std::array<MPI_Comm, 3>{grandchild, early_twin, late_twin}) use(comm);

  use(Comm(MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL));
  const int size = size_of();
  const int periodic = 1;
  use(Comm(MPI_Cart_create, MPI_COMM_WORLD, 1, &size, &periodic, 1));
  use(Comm([](MPI_Comm* duplicate) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, duplicate, &request);
    use(MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not know MPI_Comm_idup
  }));
}

TEST_CASE("twins do not take each other's messages") {
  const Comm first(MPI_Comm_dup, MPI_COMM_WORLD);
  const Comm second(MPI_Comm_dup, MPI_COMM_WORLD);
  std::array values{rank_in() == 0 ? 1 : 0, rank_in() == 0 ? 2 : 0};
  if (rank_in() == 0) MPI_Bcast(&values.front(), 1, MPI_INT, 0, first);
  MPI_Bcast(&values.back(), 1, MPI_INT, 0, second);
  if (rank_in() != 0) MPI_Bcast(&values.front(), 1, MPI_INT, 0, first);
  CHECK(values == std::array{1, 2});
}

TEST_CASE("collectives leave no message for the program to find") {
  const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
  MPI_Request request = MPI_REQUEST_NULL;
  int value = 0;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
  use(comm);
  const int own = 77;
  MPI_Send(&own, 1, MPI_INT, rank_in(comm), 0, comm);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  CHECK(value == own);
}

TEST_CASE("communicators by the thousand") {
  const auto churn = [](int times) {
    for (int i = 0; i < times; ++i) {
      const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);
      i % 10 == 0 ? use(comm) : check_sum(comm, i);
    }
  };
  churn(2000);
  const long warm_kib = status_kib("VmRSS");
  const auto descriptors = open_descriptors();
  churn(20'000);
  CHECK(status_kib("VmRSS") - warm_kib < 1024);

  std::deque<Comm> live;
  for (int i = 0; i < 2000; ++i) use(live.emplace_back(MPI_Comm_dup, MPI_COMM_WORLD));
  CHECK(status_kib("VmRSS") - warm_kib < 2000 * 64);
  CHECK(open_descriptors() == descriptors);
}

TEST_CASE("a delete callback that uses its communicator") {
  static int calls = 0;
  const auto on_free = [](MPI_Comm comm, int key, void*, void*) -> int {
    use(comm);
    void* value = nullptr;
    int is_set = 0;
    MPI_Comm_get_attr(comm, key, static_cast<void*>(&value), &is_set);
    calls += is_set;
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &key, nullptr);
  for (int i = 0; i < 50; ++i) {
    const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
    MPI_Comm_set_attr(comm, key, nullptr);
    if (i % 3 == 1) use(Comm(MPI_Comm_dup, comm));
    if (i % 2 == 1) use(comm);
  }
  CHECK(calls == 50);
}

// Open MPI orders a duplicate's attributes by their keys' numbers, which here differ between ranks.
TEST_CASE("a duplicate's delete callback, and the next communicator at its address") {
  const auto on_free = [](MPI_Comm comm, int, void*, void*) -> int {
    check_sum(comm);
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  for (int i = 0; i < 40; ++i) {
    for (int made = 0; made <= rank_in(); ++made)
      MPI_Comm_create_keyval(MPI_COMM_DUP_FN, on_free, &key, nullptr);
    {
      const Comm parent(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
      MPI_Comm_set_attr(parent, key, nullptr);
      check_sum(parent);
      check_sum(Comm(MPI_Comm_dup, parent));
    }
    const Comm alone(MPI_Comm_split, MPI_COMM_WORLD, rank_in(), 0);
    check_sum(alone, 1);
    check_sum(Comm(MPI_Comm_split, MPI_COMM_WORLD, rank_in(), 0), 1);
  }
}

TEST_CASE("a first call while only one rank has finished a duplicate") {
  const Comm parent(MPI_Comm_split, MPI_COMM_WORLD, 0, 0);
  check_sum(Comm([&](MPI_Comm* duplicate) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(parent, duplicate, &request);
    if (rank_in() == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_sum(parent);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }));
}

#if defined(MPICH) && MPI_VERSION >= 4
TEST_CASE("a barrier through mpi_f08 on one rank") {
  const auto world = MPI_Comm_c2f(MPI_COMM_WORLD);
  MPI_Fint code = -1;
  rank_in() == 0 ? mpi_barrier_f08_(&world, &code) : void(code = MPI_Barrier(MPI_COMM_WORLD));
  CHECK(code == MPI_SUCCESS);
  rank_in() == 1 ? mpi_barrier_f08_(&world, nullptr) : void(MPI_Barrier(MPI_COMM_WORLD));
}
#endif

TEST_CASE("all communicators are in use at the end") {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  int count = 0;
  for (MPI_Comm comm = MPI_COMM_NULL; MPI_Comm_dup(MPI_COMM_WORLD, &comm) == MPI_SUCCESS;) ++count;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  CHECK(count > 2000);
  check_sum(MPI_COMM_WORLD);
}

TEST_CASE("a collective inside MPI_Finalize") {
  const auto at_finalize = [](MPI_Comm, int, void*, void*) -> int {
    int value = rank_in() == 0 ? 5 : 0;
    MPI_Bcast(&value, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (value != 5) std::abort();  // the tests are over by now
    return MPI_SUCCESS;
  };
  int key = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
  CHECK(MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr) == MPI_SUCCESS);
  CHECK(MPI_Comm_set_attr(MPI_COMM_WORLD, key, nullptr) == MPI_SUCCESS);
}

// On the communicator that the environment names. Arguments that are not significant are junk.
TEST_CASE("a call of each family") {
  const char* const named = std::getenv("COMMUNICATOR");
  const std::string_view kind = named != nullptr ? named : "world";
  const int side = rank_in() / 2;
  const Comm half(MPI_Comm_split, MPI_COMM_WORLD, side, 0);
  const Comm comm([&](MPI_Comm* made) {
    if (kind == "inter")
      return MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 2 - 2 * side, 0, made);
    return (kind == "unseen" ? PMPI_Comm_dup : MPI_Comm_dup)(MPI_COMM_WORLD, made);
  });
  const bool is_root = rank_in() == 0;
  int root = 0;
  if (kind == "inter" && side == 0) root = is_root ? +MPI_ROOT : +MPI_PROC_NULL;
  const std::array counts{3, 3, 3, 3};
  const std::array offsets{0, 3, 6, 9};
  const std::array<int, 12> in{};
  std::array<int, 12> out{};
  const MPI_Datatype at_root = is_root ? MPI_INT : MPI_DATATYPE_NULL;
  MPI_Bcast(out.data(), 5, MPI_INT, root, comm);
  MPI_Scatter(in.data(), 2, at_root, out.data(), 2, MPI_INT, root, comm);
  MPI_Gatherv(in.data(), 3, MPI_INT, out.data(), is_root ? counts.data() : nullptr, offsets.data(),
              at_root, root, comm);
  MPI_Allgather(in.data(), 1, MPI_INT, out.data(), 1, MPI_INT, comm);
  MPI_Alltoallv(in.data(), counts.data(), offsets.data(), MPI_INT, out.data(), counts.data(),
                offsets.data(), MPI_INT, comm);
  MPI_Allreduce(in.data(), out.data(), 7, MPI_INT, MPI_SUM, comm);
  CHECK(MPI_Reduce_scatter(in.data(), out.data(), counts.data(), MPI_INT, MPI_SUM, comm) ==
        MPI_SUCCESS);
}

TEST_CASE("an intercommunicator") {
  const int side = rank_in() % 2;
  const Comm half(MPI_Comm_split, MPI_COMM_WORLD, side, 0);
  const Comm inter(MPI_Intercomm_create, half, 0, MPI_COMM_WORLD, 1 - side, 0);
  const Comm twin(MPI_Comm_dup, inter);
  for (const MPI_Comm& comm : std::array<MPI_Comm, 2>{inter, twin}) {
    int theirs = -1;
    MPI_Allreduce(&side, &theirs, 1, MPI_INT, MPI_MAX, comm);
    CHECK(theirs == 1 - side);
  }
  use(Comm(MPI_Intercomm_merge, inter, side));
}

}  // namespace copse::test
