#include <array>
#include <numeric>
#include <vector>

#include "pmpi/cases/handles.hpp"
#include "pmpi/cases/large_counts.hpp"

namespace copse::test {
namespace {

using Ints = std::vector<int>;

// A run of ints that rank 0 sees as one element, rank 1 as ints, and the others with gaps.
class Spelling {
 public:
  explicit Spelling(int ints)
      : whole_(MPI_Type_contiguous, ints, MPI_INT),
        padded_(MPI_Type_create_resized, MPI_INT, 0, 8),
        ints_(ints) {}

  int count() const { return rank_in() == 0 ? 1 : ints_; }
  MPI_Datatype type() const {
    return std::array<MPI_Datatype, 3>{whole_, MPI_INT, padded_}.at(std::min(rank_in(), 2));
  }

  // Memory for `blocks` runs, whose ints count up from `first`.
  Ints filled(int first, int blocks = 1) const {
    Ints memory = blank(blocks);
    const std::size_t step = stride();
    for (int i = 0; i < blocks * ints_; ++i) memory[i * step] = first + i;
    return memory;
  }
  Ints blank(int blocks = 1) const {
    Ints memory(stride() * blocks * ints_ + 1, untouched);
    return memory;
  }

 private:
  static std::size_t stride() { return rank_in() < 2 ? 1 : 2; }

  Type whole_;
  Type padded_;
  int ints_;
};

void move_blocks(int ints, int root) {
  INFO(ints, " ints, root ", root);
  const Spelling as(ints);
  const bool is_root = rank_in() == root;
  const Ints own = as.filled(rank_in() * ints);
  const Ints all = as.filled(0, size_of());

  Ints data = is_root ? as.filled(7) : as.blank();
  MPI_Bcast(data.data(), as.count(), as.type(), root, MPI_COMM_WORLD);
  CHECK(data == as.filled(7));

  data = as.blank(size_of());
  MPI_Allgather(own.data(), as.count(), as.type(), data.data(), as.count(), as.type(),
                MPI_COMM_WORLD);
  CHECK(data == all);

  data = as.blank(size_of());
  MPI_Gather(own.data(), as.count(), as.type(), data.data(), as.count(), as.type(), root,
             MPI_COMM_WORLD);
  CHECK(data == (is_root ? all : as.blank(size_of())));

  data = as.blank();
  MPI_Scatter(all.data(), as.count(), as.type(), data.data(), as.count(), as.type(), root,
              MPI_COMM_WORLD);
  CHECK(data == own);

  data = as.blank(size_of());
  MPI_Alltoall(all.data(), as.count(), as.type(), data.data(), as.count(), as.type(),
               MPI_COMM_WORLD);
  Ints repeated;
  for (int rank = 0; rank < size_of(); ++rank)
    repeated.insert(repeated.end(), own.begin(), own.end() - 1);
  repeated.push_back(untouched);
  CHECK(data == repeated);
}

// Rank 0 broadcasts `count` of a type from memory whose ints hold their own positions, so the
// others see which ints the type names. Then the same the other way.
void check_positions(MPI_Datatype type, int count, const Ints& positions) {
  constexpr int origin = 100;
  const int length = static_cast<int>(positions.size());
  Ints memory(1000, untouched);
  Ints expected = memory;
  for (const int position : positions) expected.at(origin + position) = position;
  Ints packed = positions;
  const auto bcast = [&](int root) {
    rank_in() == 0 ? MPI_Bcast(&memory[origin], count, type, root, MPI_COMM_WORLD)
                   : MPI_Bcast(packed.data(), length, MPI_INT, root, MPI_COMM_WORLD);
  };
  bcast(1);
  if (rank_in() == 0) CHECK(memory == expected);
  std::iota(memory.begin(), memory.end(), -origin);
  if (rank_in() != 0) packed.assign(length, untouched);
  bcast(0);
  CHECK(packed == positions);
}

template <class T, class... Values>
std::array<T, sizeof...(Values)> list(Values... values) {
  return {static_cast<T>(values)...};
}

}  // namespace

TEST_CASE("ranks spell one message with different datatypes") {
  move_blocks(300'007, 0);
  // Around a slot, a piece, an eager message, a segment, and each default rule's bounds.
  int root = 0;
  for (const int bytes : {4, 56, 4096, 8192, 16'336, 16'384, 65'536, 131'072, 262'144}) {
    for (const int nudge : {-1, 0, 1}) move_blocks(bytes / 4 + nudge, ++root % size_of());
  }
}

TEST_CASE("every datatype constructor") {
  const Type pair(MPI_Type_vector, 2, 1, 2, MPI_INT);  // ints 0 and 2, in an extent of 3
  check_positions(pair, 2, {0, 2, 3, 5});
  check_positions(Type(MPI_Type_dup, pair), 1, {0, 2});
  check_positions(Type(MPI_Type_contiguous, 2, pair), 1, {0, 2, 3, 5});
  check_positions(Type(LARGE(MPI_Type_contiguous), 0, pair), 7, {});
  check_positions(Type(LARGE(MPI_Type_vector), 2, 1, -2, pair), 1, {0, 2, -6, -4});
  check_positions(Type(MPI_Type_create_hvector, 2, 2, 40, MPI_INT), 1, {0, 1, 10, 11});
  check_positions(Type(MPI_Type_create_resized, pair, -4, 4), 2, {0, 2, 1, 3});
  check_positions(Type(LARGE(MPI_Type_create_resized), MPI_INT, 0, -8), 3, {0, -2, -4});

  const auto lengths = list<int>(2, 0, 1);
  const auto places = list<int>(5, 9, 1);
  const auto bytes = list<MPI_Aint>(20, 36, 4);
  check_positions(Type(MPI_Type_indexed, 3, lengths.data(), places.data(), MPI_INT), 1, {5, 6, 1});
  check_positions(Type(MPI_Type_create_hindexed, 3, lengths.data(), bytes.data(), pair), 1,
                  {5, 7, 8, 10, 1, 3});
  check_positions(Type(MPI_Type_create_indexed_block, 3, 1, places.data(), pair), 1,
                  {15, 17, 27, 29, 3, 5});
  check_positions(Type(MPI_Type_create_hindexed_block, 3, 1, bytes.data(), MPI_INT), 1, {5, 9, 1});
  // As dense as two ints, but in the other order.
  check_positions(
      Type(LARGE(MPI_Type_create_indexed_block), 2, 1, list<LargeCount>(1, 0).data(), MPI_INT), 2,
      {1, 0, 3, 2});

  const auto types = list<MPI_Datatype>(MPI_2INT, MPI_DOUBLE, static_cast<MPI_Datatype>(pair));
  check_positions(Type(MPI_Type_create_struct, 3, lengths.data(), bytes.data(), types.data()), 1,
                  {5, 6, 7, 8, 1, 3});
  check_positions(Type(LARGE(MPI_Type_create_struct), 3, list<LargeCount>(2, 0, 1).data(),
                       list<LargeBytes>(20, 36, 4).data(), types.data()),
                  1, {5, 6, 7, 8, 1, 3});

  check_positions(Type(MPI_Type_create_subarray, 2, list<int>(3, 4).data(), list<int>(2, 2).data(),
                       list<int>(1, 2).data(), MPI_ORDER_C, MPI_INT),
                  2, {6, 7, 10, 11, 18, 19, 22, 23});
  check_positions(Type(LARGE(MPI_Type_create_subarray), 2, list<LargeCount>(3, 4).data(),
                       list<LargeCount>(2, 2).data(), list<LargeCount>(1, 2).data(),
                       MPI_ORDER_FORTRAN, MPI_INT),
                  1, {7, 8, 10, 11});
}

TEST_CASE("every distributed array") {
  const std::array sizes{7, 2, 11};
  const std::array grid{3, 1, 2};
  const std::array<int, 3> kinds{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_CYCLIC};
  for (const int cyclic : list<int>(MPI_DISTRIBUTE_DFLT_DARG, 2, 4)) {
    const std::array<int, 3> lengths{MPI_DISTRIBUTE_DFLT_DARG, MPI_DISTRIBUTE_DFLT_DARG, cyclic};
    for (int owner = 0; owner < 6; ++owner) {
      const auto is_owned = [&](int x, int z) {
        return x / 3 == owner / 2 &&
               z / (cyclic == MPI_DISTRIBUTE_DFLT_DARG ? 1 : cyclic) % 2 == owner % 2;
      };
      Ints in_c;
      Ints in_fortran;
      for (int i = 0; i < 7 * 2 * 11; ++i) {
        if (is_owned(i / 22, i % 11)) in_c.push_back(i);
        if (is_owned(i % 7, i / 14)) in_fortran.push_back(i);
      }
      check_positions(Type(MPI_Type_create_darray, 6, owner, 3, sizes.data(), kinds.data(),
                           lengths.data(), grid.data(), MPI_ORDER_C, MPI_INT),
                      1, in_c);
      check_positions(
          Type(LARGE(MPI_Type_create_darray), 6, owner, 3, list<LargeCount>(7, 2, 11).data(),
               kinds.data(), lengths.data(), grid.data(), MPI_ORDER_FORTRAN, MPI_INT),
          1, in_fortran);
    }
  }
}

TEST_CASE("a datatype's handle is reused at once") {
  for (int stride = 1; stride < 50; ++stride) {
    check_positions(Type(MPI_Type_vector, 2, 1, stride, MPI_INT), 1, {0, stride});
  }
}

TEST_CASE("absolute addresses from MPI_BOTTOM") {
  static int far = 0;
  int near = 0;
  if (rank_in() == 0) far = near = 5;
  std::array<MPI_Aint, 2> addresses{};
  MPI_Get_address(&far, &addresses.front());
  MPI_Get_address(&near, &addresses.back());
  MPI_Bcast(MPI_BOTTOM, 1, Type(MPI_Type_create_hindexed_block, 2, 1, addresses.data(), MPI_INT), 0,
            MPI_COMM_WORLD);
  CHECK(far == 5);
  CHECK(near == 5);
}

TEST_CASE("in place, with large counts, and nonsense where MPI ignores an argument") {
  constexpr int root = 1;
  const int rank = rank_in();
  Ints expected(size_of());
  std::iota(expected.begin(), expected.end(), 0);
  const auto own_only = [&] {
    Ints all(size_of(), untouched);
    all[rank] = rank;
    return all;
  };

  Ints all = own_only();
  LARGE(MPI_Allgather)(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all.data(), 1, MPI_INT, MPI_COMM_WORLD);
  CHECK(all == expected);

  all = own_only();
  int own = untouched;
  if (rank == root) {
    LARGE(MPI_Gather)(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, all.data(), 1, MPI_INT, root,
                      MPI_COMM_WORLD);
    LARGE(MPI_Scatter)(all.data(), 1, MPI_INT, MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, root,
                       MPI_COMM_WORLD);
    CHECK(all == expected);
  } else {
    LARGE(MPI_Gather)(&rank, 1, MPI_INT, nullptr, -1, MPI_DATATYPE_NULL, root, MPI_COMM_WORLD);
    LARGE(MPI_Scatter)(nullptr, -1, MPI_DATATYPE_NULL, &own, 1, MPI_INT, root, MPI_COMM_WORLD);
    CHECK(own == rank);
  }

  own = rank;
  LARGE(MPI_Allreduce)(MPI_IN_PLACE, &own, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  CHECK(own == size_of() - 1);
  LARGE(MPI_Reduce)(&rank, &own, 1, MPI_INT, MPI_MIN, root, MPI_COMM_WORLD);
  CHECK(own == (rank == root ? 0 : size_of() - 1));
  LARGE(MPI_Bcast)(&own, 1, MPI_INT, root, MPI_COMM_WORLD);
  CHECK(own == 0);
}

TEST_CASE("nothing to move, and null buffers") {
  MPI_Bcast(nullptr, 0, MPI_INT, 1, MPI_COMM_WORLD);
  MPI_Allgather(nullptr, 0, MPI_INT, nullptr, 0, MPI_DOUBLE, MPI_COMM_WORLD);
  MPI_Gather(nullptr, 0, rank_in() == 1 ? MPI_DATATYPE_NULL : MPI_INT, nullptr, 0, MPI_INT, 0,
             MPI_COMM_WORLD);
  MPI_Reduce(nullptr, nullptr, 0, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
  check_sum(MPI_COMM_WORLD);
}

}  // namespace copse::test
