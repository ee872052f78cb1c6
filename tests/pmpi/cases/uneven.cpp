// The collectives whose blocks differ from rank to rank.
#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "base/posix.hpp"
#include "pmpi/cases/handles.hpp"
#include "pmpi/cases/large_counts.hpp"

namespace copse::test {
namespace {

using Ints = std::vector<int>;

// Blocks from the last rank to the first, with a gap after each.
template <class Count, class Offset>
struct Blocks {
  explicit Blocks(auto count_of) : counts(size_of()), offsets(size_of()) {
    for (int rank = size_of(); rank-- > 0; ++length) {
      counts[rank] = count_of(rank);
      offsets[rank] = length;
      length += count_of(rank);
    }
  }

  // Each block counts up from `first_of` its rank.
  Ints filled(auto first_of) const {
    Ints memory(length, untouched);
    for (int rank = 0; rank < size_of(); ++rank)
      std::iota(&memory[offsets[rank]], &memory[offsets[rank]] + counts[rank], first_of(rank));
    return memory;
  }

  std::vector<Count> counts;
  std::vector<Offset> offsets;
  int length = 0;
};

int first_of(int from, int to = 0) { return 1'000'000 * from + 100'000 * to; }

template <class Count, class Offset>
void check_uneven(auto scatterv, auto gatherv, auto allgatherv, auto alltoallv) {
  const int rank = rank_in();
  const int root = size_of() - 1;
  const Blocks<Count, Offset> blocks([](int owner) { return owner % 3 * 9001; });
  const auto& [counts, offsets, length] = blocks;
  const Ints all = blocks.filled([](int owner) { return first_of(owner); });
  const Ints own(&all[offsets[rank]], &all[offsets[rank]] + counts[rank]);

  Ints data(own.size());
  scatterv(all.data(), counts.data(), offsets.data(), MPI_INT, data.data(), counts[rank], MPI_INT,
           root, MPI_COMM_WORLD);
  CHECK(data == own);
  data.assign(length, untouched);
  gatherv(own.data(), counts[rank], MPI_INT, data.data(), counts.data(), offsets.data(), MPI_INT,
          root, MPI_COMM_WORLD);
  CHECK(data == (rank == root ? all : Ints(length, untouched)));
  data.assign(length, untouched);
  std::ranges::copy(own, &data[offsets[rank]]);
  allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data.data(), counts.data(), offsets.data(),
             MPI_INT, MPI_COMM_WORLD);
  CHECK(data == all);

  const Blocks<Count, Offset> pairs([&](int peer) { return (rank + peer) % 3 * 5001; });
  const Ints sent = pairs.filled([&](int peer) { return first_of(rank, peer); });
  for (const bool in_place : {false, true}) {
    data = in_place ? sent : Ints(pairs.length, untouched);
    alltoallv(in_place ? MPI_IN_PLACE : sent.data(), pairs.counts.data(), pairs.offsets.data(),
              MPI_INT, data.data(), pairs.counts.data(), pairs.offsets.data(), MPI_INT,
              MPI_COMM_WORLD);
    CHECK(data == pairs.filled([&](int peer) { return first_of(peer, rank); }));
  }
}

Ints counting(int count, int step = 1) {
  Ints numbers(count);
  for (int i = 0; i < count; ++i) numbers[i] = i * step;
  return numbers;
}

}  // namespace

TEST_CASE("uneven blocks in any order") {
  check_uneven<int, int>(MPI_Scatterv, MPI_Gatherv, MPI_Allgatherv, MPI_Alltoallv);
  check_uneven<LargeCount, LargeOffset>(LARGE(MPI_Scatterv), LARGE(MPI_Gatherv),
                                        LARGE(MPI_Allgatherv), LARGE(MPI_Alltoallv));
}

TEST_CASE("alltoallw with a type for each peer") {
  const int ranks = size_of();
  const Type apart(MPI_Type_vector, 2, 1, 2, MPI_INT);
  std::vector<MPI_Datatype> types(ranks);
  Ints expected(3 * ranks, untouched);
  for (int peer = 0; peer < ranks; ++peer) {
    types[peer] = peer % 2 == 0 ? MPI_2INT : static_cast<MPI_Datatype>(apart);
    expected[3 * peer] = 2 * rank_in();
    expected[3 * peer + 1 + peer % 2] = 2 * rank_in() + 1;
  }
  Ints data(3 * ranks, untouched);
  MPI_Alltoallw(counting(2 * ranks).data(), Ints(ranks, 2).data(), counting(ranks, 8).data(),
                std::vector<MPI_Datatype>(ranks, MPI_INT).data(), data.data(),
                Ints(ranks, 1).data(), counting(ranks, 12).data(), types.data(), MPI_COMM_WORLD);
  CHECK(data == expected);
}

TEST_CASE("columns on one rank only") {
  constexpr int rows = 5000;
  const int ranks = size_of();
  const Type column(MPI_Type_create_resized, Type(MPI_Type_vector, rows, 1, ranks, MPI_INT), 0,
                    sizeof(int));
  const Ints matrix = counting(rows * ranks);
  Ints own(rows);
  MPI_Scatterv(matrix.data(), Ints(ranks, 1).data(), counting(ranks).data(), column, own.data(),
               rows, MPI_INT, 0, MPI_COMM_WORLD);
  CHECK(own.back() == (rows - 1) * ranks + rank_in());
  Ints gathered(matrix.size());
  MPI_Gatherv(own.data(), rows, MPI_INT, gathered.data(), Ints(ranks, 1).data(),
              counting(ranks).data(), column, 1, MPI_COMM_WORLD);
  CHECK((gathered == matrix) == (rank_in() == 1));
}

TEST_CASE("empty types against no ints") {
  const Type empty(MPI_Type_contiguous, 0, MPI_INT);
  const Ints none(size_of(), 0);
  int unused = 0;
  if (rank_in() == 0) {
    MPI_Alltoallv(&unused, Ints(size_of(), 7).data(), none.data(), empty, nullptr, none.data(),
                  none.data(), MPI_INT, MPI_COMM_WORLD);
  } else {
    MPI_Alltoallv(nullptr, none.data(), none.data(), MPI_INT, nullptr, none.data(), none.data(),
                  MPI_INT, MPI_COMM_WORLD);
  }
  check_sum(MPI_COMM_WORLD);
}

TEST_CASE("a far displacement") {
  constexpr int far = 1 << 29;
  const Mapping memory(rank_in() == 0 ? (far + 1L) * sizeof(double) : 1);
  auto* const all = reinterpret_cast<double*>(memory.data());
  Ints offsets = counting(size_of());
  offsets[1] = far;
  const double own = 1 + rank_in();
  MPI_Gatherv(&own, 1, MPI_DOUBLE, all, Ints(size_of(), 1).data(), offsets.data(), MPI_DOUBLE, 0,
              MPI_COMM_WORLD);
  if (rank_in() == 0) CHECK(all[far] == 2);
}

TEST_CASE("a bcast of more bytes than an int can count") {
  constexpr std::size_t bytes = (std::size_t{1} << 31) + 9;
  const Mapping memory(bytes + 1);
  const auto marks = [&](auto visit) {
    for (std::size_t at = 0; at < bytes; at += at + 100'003 < bytes ? 99'991 : 1) {
      visit(memory.data()[at], static_cast<std::byte>(1 + at % 251));
    }
  };
  if (rank_in() == 0) marks([](std::byte& place, std::byte mark) { place = mark; });
  if (rank_in() == 0) memory.data()[bytes] = std::byte{1};
#if MPI_VERSION >= 4
  MPI_Bcast_c(memory.data(), bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
#else
  const std::array lengths{1 << 30, 1 << 30, 9};
  const std::array<MPI_Aint, 3> starts{0, 1L << 30, 1L << 31};
  MPI_Bcast(memory.data(), 1,
            Type(MPI_Type_create_hindexed, 3, lengths.data(), starts.data(), MPI_BYTE), 0,
            MPI_COMM_WORLD);
#endif
  int wrong = 0;
  marks([&](std::byte place, std::byte mark) { wrong += place != mark ? 1 : 0; });
  CHECK(wrong == 0);
  CHECK((memory.data()[bytes] == std::byte{0}) == (rank_in() != 0));
}

#if MPI_VERSION >= 4
TEST_CASE("large counts that are not significant may hold anything") {
  const int rank = rank_in();
  const Blocks<MPI_Count, MPI_Aint> blocks([](int /*owner*/) { return 1; });
  const std::vector<MPI_Count> junk(size_of(), MPI_Count{1} << 40);
  const std::vector<MPI_Aint> far(junk.begin(), junk.end());
  const MPI_Count* const counts = rank == 0 ? blocks.counts.data() : junk.data();
  Ints all(blocks.length, untouched);
  CHECK(MPI_Gatherv_c(&rank, 1, MPI_INT, all.data(), counts, blocks.offsets.data(), MPI_INT, 0,
                      MPI_COMM_WORLD) == MPI_SUCCESS);
  int own = untouched;
  CHECK(MPI_Scatterv_c(all.data(), counts, blocks.offsets.data(), MPI_INT, &own, 1, MPI_INT, 0,
                       MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(own == rank);
  all = blocks.filled([&](int peer) { return first_of(rank, peer); });
  CHECK(MPI_Alltoallv_c(MPI_IN_PLACE, junk.data(), far.data(), MPI_INT, all.data(),
                        blocks.counts.data(), blocks.offsets.data(), MPI_INT,
                        MPI_COMM_WORLD) == MPI_SUCCESS);
  CHECK(all == blocks.filled([&](int peer) { return first_of(peer, rank); }));
}
#endif

}  // namespace copse::test
