#include "datav/tolerance.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cmath>

namespace copse::datav {
namespace {

// As results of four operands whose magnitudes add up to `total`.
template <class T>
bool agree(Scalar scalar, Operator op, T a, T b, double total) {
  const std::optional<Tolerance> tolerance = Tolerance::of(scalar, op, 4);
  return tolerance &&
         !tolerance->find_difference(std::as_bytes(std::span(&a, 1)),
                                     std::as_bytes(std::span(&b, 1)), std::array{total});
}

}  // namespace

TEST_CASE("a sum may be off by the rounding of its terms, however they cancel") {
  CHECK(agree(Scalar::float64, Operator::sum, 0.0, 2.0, 2e16));
  CHECK_FALSE(agree(Scalar::float64, Operator::sum, 0.0, 2.0, 2e14));
  CHECK(agree(Scalar::float32, Operator::sum, 1.0F, 1.0000002F, 1));
  CHECK_FALSE(agree(Scalar::float32, Operator::sum, 1.0F, 1.00001F, 1));
  CHECK_FALSE(agree<double>(Scalar::float64, Operator::sum, 1, NAN, 1));
  CHECK_FALSE(
      agree<std::complex<double>>(Scalar::complex_float64, Operator::sum, {1, 1}, {1, 2}, 3));
}

TEST_CASE("a product may be off by its own rounding, and a maximum not at all") {
  CHECK(agree(Scalar::float64, Operator::product, 1e30, 1.000000000000001e30, 1));
  CHECK_FALSE(agree(Scalar::float64, Operator::product, 1e-30, 2e-30, 1e10));
  CHECK_FALSE(agree<double>(Scalar::float64, Operator::product, 1, INFINITY, 4));
  CHECK(agree(Scalar::float64, Operator::max, 0.0, -0.0, 0));
  CHECK(agree<double>(Scalar::float64, Operator::max, 1, NAN, NAN));
  CHECK_FALSE(agree(Scalar::float64, Operator::max, 1.0, std::nextafter(1.0, 2), 1e10));
  CHECK_FALSE(Tolerance::of(Scalar::int32, Operator::sum, 4));
}

}  // namespace copse::datav
