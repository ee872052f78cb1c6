#include "datav/tolerance.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "datav/operators.hpp"

namespace copse::datav {
namespace {

using operators::Float128;

template <class T>
long double load(const std::byte* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<long double>(value);
}

}  // namespace

// The second part is an imaginary one or a location. Quadruple precision is judged as long double.
template <class Real, class Second>
Tolerance::Format Tolerance::format() {
  using Limits = std::numeric_limits<std::conditional_t<(sizeof(Real) > 8), long double, Real>>;
  if constexpr (std::is_void_v<Second>) {
    return {[](const std::byte* at) { return Number(load<Real>(at)); }, sizeof(Real),
            Limits::epsilon(), Limits::min()};
  } else {
    return {
        [](const std::byte* at) { return Number(load<Real>(at), load<Second>(at + sizeof(Real))); },
        sizeof(Real) + sizeof(Second), Limits::epsilon(), Limits::min()};
  }
}

std::optional<Tolerance::Format> Tolerance::format_of(Scalar scalar) {
  switch (scalar) {
    case Scalar::float32: return format<float>();
    case Scalar::float64: return format<double>();
    case Scalar::long_double: return format<long double>();
    case Scalar::float128: return format<Float128>();
    case Scalar::complex_float32:
    case Scalar::float32_float32: return format<float, float>();
    case Scalar::complex_float64:
    case Scalar::float64_float64: return format<double, double>();
    case Scalar::complex_long_double: return format<long double, long double>();
    case Scalar::complex_float128: return format<Float128, Float128>();
    case Scalar::float32_int32: return format<float, std::int32_t>();
    case Scalar::float64_int32: return format<double, std::int32_t>();
    case Scalar::long_double_int32: return format<long double, std::int32_t>();
    default: return {};
  }
}

std::optional<Tolerance> Tolerance::of(Scalar scalar, std::optional<Operator> op, int operands) {
  const std::optional<Format> found = format_of(scalar);
  if (!found) return {};
  return Tolerance(*found, op.value_or(Operator::sum), operands);
}

std::vector<double> Tolerance::magnitudes(std::span<const std::byte> elements) const {
  std::vector<double> all(elements.size() / format_.bytes);
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i] = static_cast<double>(std::abs(format_.read(&elements[i * format_.bytes])));
  }
  return all;
}

// Each of the operands - 1 operations of either result rounds by half an epsilon, and a complex
// product by about three times that.
bool Tolerance::allows(Number a, Number b, double total) const {
  const auto is_nan = [](Number number) {
    return std::isnan(number.real()) || std::isnan(number.imag());
  };
  if (a == b || (is_nan(a) && is_nan(b))) return true;
  const long double error = operands_ * format_.epsilon;
  const long double distance = std::abs(a - b);
  if (op_ == Operator::sum) return distance <= error * total;
  if (op_ != Operator::product) return std::isnan(total);  // MPI does not say where NaN sorts
  return distance <= 4 * error * std::max(std::min(std::abs(a), std::abs(b)), format_.least);
}

std::optional<std::size_t> Tolerance::find_difference(std::span<const std::byte> a,
                                                      std::span<const std::byte> b,
                                                      std::span<const double> totals) const {
  for (std::size_t at = 0; at < a.size(); at += format_.bytes) {
    if (!allows(format_.read(&a[at]), format_.read(&b[at]), totals[at / format_.bytes])) return at;
  }
  return {};
}

}  // namespace copse::datav
