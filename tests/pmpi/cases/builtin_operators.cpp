// Every built-in operator on every predefined type on which the standard defines it.
#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <vector>

#include "copse/arithmetic.hpp"
#include "pmpi/cases/handles.hpp"

namespace copse::test {
namespace {

using Types = std::initializer_list<MPI_Datatype>;

// From -3 to 3, so that sums and products are exact in every type, in any order.
int small(int rank, std::size_t i) { return static_cast<int>(mix(rank, i) % 7) - 3; }

template <class T>
void check_operator(Types types, MPI_Op op, auto value_of, auto combine) {
  constexpr int count = 67;
  std::vector<T> own(count);
  std::vector<T> expected(count);
  for (int i = 0; i < count; ++i) {
    own[i] = static_cast<T>(value_of(rank_in(), i));
    expected[i] = static_cast<T>(value_of(0, i));
    for (int rank = 1; rank < size_of(); ++rank) {
      expected[i] = static_cast<T>(combine(expected[i], static_cast<T>(value_of(rank, i))));
    }
  }
  for (MPI_Datatype type : types) {
    INFO("datatype ", type, ", operator ", op);
    std::vector<T> result(count);
    MPI_Allreduce(own.data(), result.data(), count, type, op, MPI_COMM_WORLD);
    CHECK((result == expected));
  }
}

template <class T>
void check_order(Types types) {
  check_operator<T>(types, MPI_MIN, small, [](T a, T b) { return std::min(a, b); });
  check_operator<T>(types, MPI_MAX, small, [](T a, T b) { return std::max(a, b); });
}

template <class T>
void check_real(Types types) {
  check_order<T>(types);
  check_operator<T>(types, MPI_SUM, small, std::plus());
  check_operator<T>(types, MPI_PROD, small, [](T a, T b) { return 1L * a * b; });
}

template <class T>
void check_bits(Types types) {
  check_operator<T>(types, MPI_BAND, mix, std::bit_and());
  check_operator<T>(types, MPI_BOR, mix, std::bit_or());
  check_operator<T>(types, MPI_BXOR, mix, std::bit_xor());
}

template <class T>
void check_logic(Types types, auto value_of) {
  check_operator<T>(types, MPI_LAND, value_of, std::logical_and());
  check_operator<T>(types, MPI_LOR, value_of, std::logical_or());
  check_operator<T>(types, MPI_LXOR, value_of, [](T a, T b) { return (a != 0) != (b != 0); });
}

// As Intel's and NVIDIA's Fortran compilers have it.
void check_logicals_with_true_as_minus_one() {
  const auto value_of = [](int rank, int i) { return small(rank, i) > 0 ? -1 : 0; };
  check_operator<int>({MPI_LOGICAL}, MPI_LAND, value_of, std::bit_and());
  check_operator<int>({MPI_LOGICAL}, MPI_LOR, value_of, std::bit_or());
  check_operator<int>({MPI_LOGICAL}, MPI_LXOR, value_of, std::bit_xor());
}

template <class T>
void check_integer(Types in_c, Types others = {}) {
  for (const Types types : {in_c, others}) {
    check_real<T>(types);
    check_bits<T>(types);
  }
  check_logic<T>(in_c, small);
}

template <class T>
void check_complex(Types types) {
  const auto value_of = [](int rank, int i) {
    return std::complex<T>(small(rank, i), small(rank, i + 1000));
  };
  check_operator<std::complex<T>>(types, MPI_SUM, value_of, std::plus());
  check_operator<std::complex<T>>(types, MPI_PROD, value_of, std::multiplies());
}

template <class Value, class Location = int>
void check_pair(Types types) {
  struct Pair {
    Value value;
    Location location;
    auto operator<=>(const Pair&) const = default;
  };
  const auto value_of = [](int rank, int i) {
    return Pair{static_cast<Value>(small(rank, i)), static_cast<Location>(small(rank, i + 1000))};
  };
  check_operator<Pair>(types, MPI_MINLOC, value_of, [](Pair a, Pair b) { return std::min(a, b); });
  check_operator<Pair>(types, MPI_MAXLOC, value_of, [](Pair a, Pair b) {
    return a.value == b.value ? std::min(a, b) : std::max(a, b);
  });
}

template <class T>
void check_top_bit_wins(Types types) {
  const auto value_of = [](int rank, int i) {
    return rank == i % size_of() ? T{1} << (8 * sizeof(T) - 1) : 1;
  };
  check_operator<T>(types, MPI_MAX, value_of, [](T, T) { return T{1} << (8 * sizeof(T) - 1); });
}

bool is_on_mpich_5() {
  const char* const mpi = std::getenv("MPI");
  return mpi != nullptr && std::string_view(mpi).starts_with("mpich5");
}

// Unless the MPI lacks the type, which MPICH 5 does not. Sums of ones and twos are exact.
[[maybe_unused]] void check_half_precision(MPI_Datatype type) {
  const std::vector<std::uint16_t> halves{0,      0x3c00, 0x4000, 0x4200, 0x4400,
                                          0x4500, 0x4600, 0x4700, 0x4800};
  std::uint16_t trial = halves[1];
  if (PMPI_Reduce_local(&halves[1], &trial, 1, type, MPI_SUM) != MPI_SUCCESS ||
      trial != halves[2]) {
    CHECK_FALSE(is_on_mpich_5());
    return;
  }
  const auto whole = [&](std::uint16_t half) {
    return std::ranges::find(halves, half) - halves.begin();
  };
  const auto value_of = [&](int rank, int i) { return halves[1 + mix(rank, i) % 2]; };
  check_operator<std::uint16_t>({type}, MPI_SUM, value_of,
                                [&](auto a, auto b) { return halves.at(whole(a) + whole(b)); });
  check_operator<std::uint16_t>({type}, MPI_MAX, value_of,
                                [](auto a, auto b) { return std::max(a, b); });
}

}  // namespace

TEST_CASE("every built-in operator on every type") {
  check_integer<std::int8_t>({MPI_SIGNED_CHAR, MPI_INT8_T}, {MPI_INTEGER1});
  check_integer<std::int16_t>({MPI_SHORT, MPI_INT16_T}, {MPI_INTEGER2});
  check_integer<std::int32_t>({MPI_INT, MPI_INT32_T}, {MPI_INTEGER, MPI_INTEGER4});
  check_integer<std::int64_t>({MPI_LONG, MPI_LONG_LONG, MPI_INT64_T},
                              {MPI_INTEGER8, MPI_AINT, MPI_OFFSET, MPI_COUNT});
  check_integer<std::uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  check_integer<std::uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  check_integer<std::uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  check_integer<std::uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
  check_bits<std::uint8_t>({MPI_BYTE});

  const auto truth = [](int rank, int i) { return small(rank, i) != 0; };
  check_logic<std::uint8_t>({MPI_C_BOOL, MPI_CXX_BOOL}, truth);
  check_logic<int>({MPI_LOGICAL}, truth);
  check_logicals_with_true_as_minus_one();

  check_real<float>({MPI_FLOAT, MPI_REAL, MPI_REAL4});
  check_real<double>({MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8});
  check_real<long double>({MPI_LONG_DOUBLE});
  check_complex<float>({MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8});
  check_complex<double>(
      {MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16});
  check_complex<long double>({MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX});
#ifdef __SIZEOF_FLOAT128__
  check_real<__float128>({MPI_REAL16});
#ifdef MPICH  // Open MPI has the name, but not the type
  check_complex<__float128>({MPI_COMPLEX32});
#endif
#endif

  check_pair<short>({MPI_SHORT_INT});
  check_pair<int>({MPI_2INT, MPI_2INTEGER});
  check_pair<long>({MPI_LONG_INT});
  check_pair<float>({MPI_FLOAT_INT});
  check_pair<double>({MPI_DOUBLE_INT});
  check_pair<long double>({MPI_LONG_DOUBLE_INT});
  check_pair<float, float>({MPI_2REAL});
  check_pair<double, double>({MPI_2DOUBLE_PRECISION});
}

TEST_CASE("Fortran's types by precision and range") {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_integer(4, &type);
  check_real<std::int16_t>({type});
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &type);
  check_real<double>({type});
  MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &type);
  check_complex<float>({type});
}

TEST_CASE("types beyond the standard's operators, and beyond copse's kernels") {
  check_real<signed char>({MPI_CHAR});
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Datatype extended = MPI_DATATYPE_NULL;
  if (MPI_Type_create_f90_real(18, MPI_UNDEFINED, &extended) == MPI_SUCCESS)
    check_real<long double>({extended});
#ifdef MPIX_C_FLOAT16
  const char* const mpi = std::getenv("MPI");
  // Debian's MPICH names the type, but aborts if it is to reduce one.
  if (mpi != nullptr && mpi != std::string_view("mpich")) check_half_precision(MPIX_C_FLOAT16);
#endif
#ifdef MPI_REAL2
  check_half_precision(MPI_REAL2);
#endif
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
}

TEST_CASE("the maximum of unsigned values") {
  check_top_bit_wins<std::uint8_t>({MPI_UNSIGNED_CHAR, MPI_UINT8_T});
  check_top_bit_wins<std::uint16_t>({MPI_UNSIGNED_SHORT, MPI_UINT16_T});
  check_top_bit_wins<std::uint32_t>({MPI_UNSIGNED, MPI_UINT32_T});
  check_top_bit_wins<std::uint64_t>({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T});
}

}  // namespace copse::test
