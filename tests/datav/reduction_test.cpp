// The MPI tests check each operator's values on each type. These check what they cannot reach:
// the instruction sets that this processor would not pick.
#include "datav/reduction.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <random>

namespace copse::test {
namespace {

using datav::Isa;
using datav::Reduction;
using Bytes = std::vector<std::byte>;

// With bit 6 of every byte clear and bit 5 set, no floating-point type sees a NaN, whose payload
// the standard leaves open. Long doubles also need bit 7 of their eighth byte.
Bytes random_values(std::size_t bytes, std::mt19937& random) {
  Bytes values(bytes);
  for (std::byte& value : values) value = static_cast<std::byte>((random() & 0x1f) | 0xa0);
  return values;
}

template <class T>
T apply(Operator op, Scalar scalar, Isa isa, T left, T right) {
  const std::vector<T> lefts(100, left);
  std::vector<T> rights(100, right);
  auto* const out = reinterpret_cast<std::byte*>(rights.data());
  builtin_reduction(op, scalar, isa)
      .fold(reinterpret_cast<const std::byte*>(lefts.data()), out, out, 100 * sizeof(T));
  return rights.front();
}

}  // namespace

TEST_CASE("all instruction sets give the same bits, unaligned and in place") {
  std::mt19937 random(1);
  int kernels = 0;
  for (std::size_t pair = 0; pair < datav::operator_count * datav::scalar_count; ++pair) {
    const auto op = static_cast<Operator>(pair % datav::operator_count);
    const auto scalar = static_cast<Scalar>(pair / datav::operator_count);
    const Reduction baseline = builtin_reduction(op, scalar, Isa::baseline);
    const Reduction* const best = datav::find_builtin(op, scalar);
    REQUIRE((best == nullptr) == (baseline.kernel == nullptr));
    if (best == nullptr) continue;
    CHECK((best->kernel == builtin_reduction(op, scalar, datav::usable_isas().back()).kernel));
    ++kernels;
    const std::size_t bytes = 301 * baseline.element_bytes;
    const Bytes left = random_values(1 + bytes, random);
    const Bytes right = random_values(1 + bytes, random);
    Bytes expected(1 + bytes);
    for (std::size_t at = 1; at <= bytes; at += baseline.element_bytes) {
      baseline.fold(&left[at], &right[at], &expected[at], baseline.element_bytes);
    }
    for (const Isa isa : datav::usable_isas()) {
      INFO("operator ", op, ", scalar ", scalar, ", ", name(isa));
      Bytes over_left = left;
      Bytes over_right = right;
      builtin_reduction(op, scalar, isa).fold(&over_left[1], &right[1], &over_left[1], bytes);
      builtin_reduction(op, scalar, isa).fold(&left[1], &over_right[1], &over_right[1], bytes);
      over_left[0] = over_right[0] = expected[0];
      CHECK(over_left == expected);
      CHECK(over_right == expected);
    }
  }
  CHECK(kernels == 8 * 10 + 3 + 6 * 4 + 4 * 2 + 8 * 2);
}

TEST_CASE("where min and max cannot decide, the left operand stays") {
  for (const Isa isa : datav::usable_isas()) {
    for (const Operator op : {Operator::min, Operator::max}) {
      CHECK(std::signbit(apply(op, Scalar::float64, isa, -0.0, 0.0)));
      CHECK_FALSE(std::signbit(apply(op, Scalar::float64, isa, 0.0, -0.0)));
      CHECK(std::isnan(apply(op, Scalar::float32, isa, NAN, 1.0F)));
      CHECK(apply(op, Scalar::float32, isa, 1.0F, NAN) == 1.0F);
    }
  }
}

TEST_CASE("signed integers wrap") {
  for (const Isa isa : datav::usable_isas()) {
    CHECK(apply(Operator::sum, Scalar::int32, isa, INT32_MAX, 1) == INT32_MIN);
    CHECK(apply<std::uint16_t>(Operator::product, Scalar::uint16, isa, 65535, 65535) == 1);
  }
}

}  // namespace copse::test
