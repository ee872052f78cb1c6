#include <unistd.h>

#include <bit>
#include <cmath>
#include <random>
#include <tuple>
#include <utility>
#include <vector>

#include "datav/view.hpp"
#include "pmpi/cases/handles.hpp"
#include "pmpi/cases/large_counts.hpp"
#include "support/affine.hpp"

namespace copse::test {
namespace {

// The operand inside a larger record, of which the datatype names only the map.
struct Record {
  std::int64_t before = -1;
  Affine map{};
  std::int64_t after = -2;

  bool operator==(const Record&) const = default;
};

Affine& map_of(Affine& map) { return map; }
Affine& map_of(Record& record) { return record.map; }

// It assigns whole records, as users' functions do. The datatype may hold several.
template <class Element>
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void compose(void* lower, void* higher, int* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  for (std::size_t i = 0; i < *count * (bytes / sizeof(Affine)); ++i) {
    Element element = static_cast<Element*>(lower)[i];
    map_of(element) = map_of(element).then(map_of(static_cast<Element*>(higher)[i]));
    static_cast<Element*>(higher)[i] = element;
  }
}

template <class Element>
void check_rank_order(MPI_Comm comm, MPI_Datatype type, int maps, int maps_per_element = 1) {
  const Operator op(compose<Element>, false);
  const int count = maps / maps_per_element;
  std::vector<Element> own(maps);
  std::vector<Element> expected(maps);
  for (int i = 0; i < maps; ++i) {
    map_of(own[i]) = Affine::of(rank_in(comm), i);
    map_of(expected[i]) = Affine::fold(size_of(comm), i);
  }
  std::vector<Element> result(maps);
  MPI_Allreduce(own.data(), result.data(), count, type, op, comm);
  CHECK((result == expected));
  result = own;
  MPI_Allreduce(MPI_IN_PLACE, result.data(), count, type, op, comm);
  CHECK((result == expected));
  for (int root = 0; root < size_of(comm); ++root) {
    const bool is_root = rank_in(comm) == root;
    result = own;
    MPI_Reduce(is_root && root % 2 == 1 ? MPI_IN_PLACE : own.data(), result.data(), count, type, op,
               root, comm);
    CHECK((result == (is_root ? expected : own)));
  }

  const int rank = rank_in(comm);
  const auto prefix = [&](int ranks) {
    std::vector<Element> folds(maps);
    for (int i = 0; i < maps; ++i) map_of(folds[i]) = Affine::fold(ranks, i);
    return folds;
  };
  MPI_Scan(own.data(), result.data(), count, type, op, comm);
  CHECK((result == prefix(rank + 1)));
  result = own;
  LARGE(MPI_Exscan)(MPI_IN_PLACE, result.data(), count, type, op, comm);
  CHECK((result == (rank > 0 ? prefix(rank) : own)));

  // Equal blocks, and then in place with the rest added to the last one.
  const int share = count / size_of(comm);
  const auto starts_with_own = [&](int elements) {
    return std::equal(result.begin(), result.begin() + elements * maps_per_element,
                      expected.begin() + rank * share * maps_per_element);
  };
  MPI_Reduce_scatter_block(own.data(), result.data(), share, type, op, comm);
  CHECK(starts_with_own(share));
  std::vector<int> shares(size_of(comm), share);
  shares.back() += count % size_of(comm);
  result = own;
  MPI_Reduce_scatter(MPI_IN_PLACE, result.data(), shares.data(), type, op, comm);
  CHECK(starts_with_own(shares[rank]));
}

// Repeats an allreduce with ranks arriving in all orders.
void check_same_bits(MPI_Op op, const std::vector<double>& terms, int count) {
  std::vector<double> own(count);
  for (int i = 0; i < count; ++i) own[i] = terms[(rank_in() + i) % terms.size()];
  const Comm comm(MPI_Comm_dup, MPI_COMM_WORLD);  // new, so that it changes from messages to slots
  std::mt19937 random(rank_in());
  std::vector<std::uint64_t> digests;
  for (int round = 0; round < 15; ++round) {
    usleep(random() % 1000);
    std::vector<double> result(count);
    MPI_Allreduce(own.data(), result.data(), count, MPI_DOUBLE, op, comm);
    std::uint64_t& bits = digests.emplace_back();
    for (const double value : result) bits = mix(bits, std::bit_cast<std::uint64_t>(value));
  }
  std::uint64_t first = digests.front();
  MPI_Bcast(&first, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  CHECK(digests == std::vector(digests.size(), first));
}

}  // namespace

TEST_CASE("an operator that is not commutative") {
  const Type dense(MPI_Type_contiguous, 2, MPI_UINT32_T);
  const MPI_Aint offset = offsetof(Record, map);
  const Type sparse(MPI_Type_create_resized,
                    Type(MPI_Type_create_hindexed_block, 1, 1, &offset, dense), 0, sizeof(Record));
  const Type huge(MPI_Type_contiguous, 10'000, dense);
  for (int ranks = 3; ranks <= size_of(); ++ranks) {
    // Odd ranks after even ones interleaves them over nodes of two.
    const Comm comm(MPI_Comm_split, MPI_COMM_WORLD, rank_in() < ranks ? 0 : 1, rank_in() % 2);
    if (rank_in() >= ranks) continue;
    for (const int maps : {1, 20'000}) {
      check_rank_order<Affine>(comm, dense, maps);
      check_rank_order<Record>(comm, sparse, maps);
    }
    check_rank_order<Affine>(comm, huge, 20'000, 10'000);
  }
}

TEST_CASE("an operator that spoils its first operand") {
  const auto add = [](void* in, void* in_out, int*, MPI_Datatype*) {
    *static_cast<int*>(in_out) += std::exchange(*static_cast<int*>(in), -100);
  };
  int own = 1;
  int sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, Operator(add, true), MPI_COMM_WORLD);
  CHECK(sum == size_of());
  CHECK(own == 1);
}

// Such vectors go by messages, which land where the operator works on them.
TEST_CASE("an operator that spoils long vectors") {
  constexpr int count = 40'000;
  static int first = 0;
  static int stride = 1;
  const auto add = [](void* in, void* in_out, int*, MPI_Datatype*) {
    for (int i = first; i < first + count * stride; i += stride)
      static_cast<int*>(in_out)[i] += std::exchange(static_cast<int*>(in)[i], -100);
  };
  const Operator op(add, true);
  for (const auto& shape : {std::pair(0, 1), std::pair(5, 1), std::pair(0, 2), std::pair(5, 2)}) {
    std::tie(first, stride) = shape;
    const auto offset = static_cast<MPI_Aint>(first * sizeof(int));
    const Type type(MPI_Type_create_hindexed_block, 1, 1, &offset,
                    Type(MPI_Type_vector, count, 1, stride, MPI_INT));
    const auto vector_of = [](int factor) {
      std::vector<int> values(first + count * stride, untouched);
      for (int i = 0; i < count; ++i) values[first + i * stride] = factor * i;
      return values;
    };
    const std::vector<int> own = vector_of(1);
    std::vector<int> sums = vector_of(0);
    MPI_Allreduce(own.data(), sums.data(), 1, type, op, MPI_COMM_WORLD);
    CHECK((sums == vector_of(size_of())));
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), 1, type, op, MPI_COMM_WORLD);
    CHECK((sums == vector_of(size_of() * size_of())));
    MPI_Scan(own.data(), sums.data(), 1, type, op, MPI_COMM_WORLD);
    CHECK((sums == vector_of(rank_in() + 1)));
    MPI_Reduce(own.data(), sums.data(), 1, type, op, 1, MPI_COMM_WORLD);
    if (rank_in() == 1) CHECK((sums == vector_of(size_of())));
    CHECK((own == vector_of(1)));
  }
}

TEST_CASE("an operator at an absolute address") {
  static MPI_Aint address = 0;
  const auto add = [](void* in, void* in_out, int*, MPI_Datatype*) {
    *reinterpret_cast<int*>(datav::displace(in_out, address)) +=
        *reinterpret_cast<int*>(datav::displace(in, address));
  };
  int value = 1;
  MPI_Get_address(&value, &address);
  const Type type(MPI_Type_create_resized,
                  Type(MPI_Type_create_hindexed_block, 1, 1, &address, MPI_INT), 0, 4);
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, type, Operator(add, true), MPI_COMM_WORLD);
  CHECK(value == size_of());
}

TEST_CASE("an in-place reduce to rank 1") {
  constexpr int count = 65'536;
  const int ranks = size_of();
  std::vector<int> data(count);
  std::vector<int> sums(count);
  for (int i = 0; i < count; ++i) {
    data[i] = i + rank_in();
    sums[i] = ranks * i + ranks * (ranks - 1) / 2;
  }
  if (rank_in() == 1) {
    MPI_Reduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
    CHECK(data == sums);
  } else {
    MPI_Reduce(data.data(), nullptr, count, MPI_INT, MPI_SUM, 1, MPI_COMM_WORLD);
    CHECK(data.back() == count - 1 + rank_in());
  }
}

// Terms of many sizes and both signs, but for the last element's.
TEST_CASE("sums that round") {
  constexpr int count = 1000;
  const auto term = [](int rank, int i) {
    return i == count - 1 ? 0.1 : std::ldexp(std::sin(1.0 + 7 * i + rank), (i + 17 * rank) % 40);
  };
  std::vector<double> own(count);
  for (int i = 0; i < count; ++i) own[i] = term(rank_in(), i);
  std::vector<double> sums(count);
  MPI_Allreduce(own.data(), sums.data(), count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(sums.back() == doctest::Approx(0.1 * size_of()).epsilon(1e-14));
  const int share = count / size_of();
  MPI_Reduce_scatter_block(MPI_IN_PLACE, own.data(), share, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  CHECK(own.front() == doctest::Approx(sums[rank_in() * share]));
}

TEST_CASE("the same bits on every rank and in every round") {
  for (const int count : {4, 3000, 40'000}) {
    check_same_bits(MPI_SUM, {1e16, 1, -1e16, 1}, count);
    check_same_bits(MPI_MAX, {0.0, -0.0, NAN}, count);
  }
}

}  // namespace copse::test
