#include "pmpi/predefined.hpp"

#include <algorithm>
#include <vector>

#include "pmpi/abi.hpp"

namespace copse::pmpi {
namespace {

// Types on which the standard defines the same operators, and whose scalar follows from the size.
struct Family {
  std::vector<Operator> operators;
  std::vector<Scalar> scalars;
  std::vector<MPI_Datatype> types;
  bool is_fortran_logical = false;
};

// MPI 4.0, sections 6.9.2 and 6.9.4.
std::vector<Family> families() {
  using enum Operator;
  using enum Scalar;
  const std::vector on_c_integers{sum,    product, min,         max,        bit_and,
                                  bit_or, bit_xor, logical_and, logical_or, logical_xor};
  const std::vector on_other_integers{sum, product, min, max, bit_and, bit_or, bit_xor};
  const std::vector on_reals{sum, product, min, max};
  const std::vector on_pairs{min_location, max_location};
  const std::vector signed_integers{int8, int16, int32, int64};
  const std::vector unsigned_integers{uint8, uint16, uint32, uint64};
  // clang-format off
  return {
    {on_c_integers, signed_integers,
     {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG,
      MPI_INT8_T, MPI_INT16_T, MPI_INT32_T, MPI_INT64_T}},
    {on_c_integers, unsigned_integers,
     {MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG,
      MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T}},
    {on_other_integers, signed_integers,
     {MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8,
      MPI_AINT, MPI_OFFSET, MPI_COUNT}},
    {on_reals, {float32, float64, float128},
     {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8, Abi::real16()}},
    {on_reals, {long_double}, {MPI_LONG_DOUBLE}},
    {{sum, product}, {complex_float32, complex_float64, complex_float128},
     {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
      MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16, Abi::complex32()}},
    {{sum, product}, {complex_long_double},
     {MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}},
    {{logical_and, logical_or, logical_xor}, unsigned_integers,
     {MPI_C_BOOL, MPI_CXX_BOOL}},
    {{logical_and, logical_or, logical_xor}, signed_integers, {MPI_LOGICAL}, true},
    {{logical_and, logical_or, logical_xor}, signed_integers, Abi::sized_logicals(), true},
    {{bit_and, bit_or, bit_xor}, {uint8}, {MPI_BYTE}},
    {on_pairs, {int16_int32, int32_int32, int64_int32}, {MPI_SHORT_INT, MPI_2INT, MPI_LONG_INT}},
    {on_pairs, {int32_int32}, {MPI_2INTEGER}},
    {on_pairs, {float32_int32, float64_int32, long_double_int32},
     {MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_DOUBLE_INT}},
    {on_pairs, {float32_float32, float64_float64}, {MPI_2REAL, MPI_2DOUBLE_PRECISION}},
    {{}, {}, {MPI_CHAR, MPI_WCHAR, MPI_CHARACTER, MPI_PACKED}},
  };
  // clang-format on
}

void add_reductions(Datatype& type, const Family& family) {
  for (const Operator op : family.operators) {
    for (const Scalar scalar : family.scalars) {
      const datav::Reduction* const reduction = datav::find_builtin(op, scalar);
      if (reduction == nullptr || reduction->element_bytes != type.bytes()) continue;
      type.reductions.at(static_cast<std::size_t>(op)) =
          family.is_fortran_logical ? datav::find_fortran_logical(op, type.bytes()) : reduction;
      type.scalar = scalar;
    }
  }
}

}  // namespace

PredefinedTypes::PredefinedTypes(const Host& host) {
  for (const Family& family : families()) {
    for (const MPI_Datatype& handle : family.types) {
      if (!host.accepts_datatype(handle)) continue;  // an optional type that this MPI lacks
      Datatype& type = types_.emplace_back(Datatype::flatten(handle, *this));
      table_[place_of(handle)] = {handle, &type, type.is_dense() ? &type : nullptr};
      add_reductions(type, family);
    }
  }
}

std::string_view operator_name(MPI_Op op) {
  constexpr std::array<std::string_view, datav::operator_count> names{
      "MPI_SUM",  "MPI_PROD", "MPI_MIN", "MPI_MAX",  "MPI_LAND",   "MPI_LOR",
      "MPI_LXOR", "MPI_BAND", "MPI_BOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};
  const auto builtin = builtin_operator(op);
  return builtin ? names[static_cast<std::size_t>(*builtin)] : "an operator of the program's";
}

}  // namespace copse::pmpi
