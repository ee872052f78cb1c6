// What each built-in operator does to two elements, and on which types it is defined.
#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <type_traits>

#include "copse/scalar.hpp"

namespace copse::datav::operators {

#ifdef __SIZEOF_FLOAT128__
__extension__ using Float128 = __float128;
#else
using Float128 = long double;
static_assert(std::numeric_limits<Float128>::digits == 113);
#endif

// std::complex multiplies through a library call, which no compiler vectorises.
template <class Part>
struct Complex {
  Part first;   // real
  Part second;  // imaginary
};

template <class Value, class Location>
struct Located {
  Value first;
  Location second;
};

template <class T>
concept Real = std::is_arithmetic_v<T> || std::same_as<T, Float128>;

// Signed integers overflow by wrapping, as they do in every MPI, but without undefined behaviour.
template <class T>
constexpr auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

struct Sum {
  template <Real T>
  constexpr T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) + wrapping(b));
  }
  template <class T>
  constexpr Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.first + b.first, a.second + b.second};
  }
};

struct Product {
  template <Real T>
  constexpr T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }
  template <class T>
  constexpr Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first};
  }
};

// Where the operands do not compare (NaN) or compare equal (+0 and -0), the left one stays.
struct Min {
  template <Real T>
  constexpr T operator()(T a, T b) const {
    return b < a ? b : a;
  }
};

struct Max {
  template <Real T>
  constexpr T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

template <class BitOperator>
struct Bitwise {
  template <std::integral T>
  constexpr T operator()(T a, T b) const {
    return static_cast<T>(BitOperator()(a, b));
  }
};

template <class BitOperator>
struct Logical {
  template <std::integral T>
  constexpr T operator()(T a, T b) const {
    return static_cast<T>(BitOperator()(int{a != 0}, int{b != 0}));
  }
};

// Fortran's .TRUE. is 1 with some compilers, and -1 with Intel's and NVIDIA's. The operands tell
// which.
template <class BitOperator>
struct FortranLogical {
  template <std::signed_integral T>
  constexpr T operator()(T a, T b) const {
    const T truth = Logical<BitOperator>()(a, b);
    return a < 0 || b < 0 ? static_cast<T>(-truth) : truth;
  }
};

// Of equal values, the lower location wins.
template <class Better>
struct Location {
  template <class V, class L>
  constexpr Located<V, L> operator()(Located<V, L> a, Located<V, L> b) const {
    return Better()(b.first, a.first) || (b.first == a.first && b.second < a.second) ? b : a;
  }
};

void with_operation(Operator op, auto use) {
  switch (op) {
    case Operator::sum: return use(Sum());
    case Operator::product: return use(Product());
    case Operator::min: return use(Min());
    case Operator::max: return use(Max());
    case Operator::logical_and: return use(Logical<std::bit_and<>>());
    case Operator::logical_or: return use(Logical<std::bit_or<>>());
    case Operator::logical_xor: return use(Logical<std::bit_xor<>>());
    case Operator::bit_and: return use(Bitwise<std::bit_and<>>());
    case Operator::bit_or: return use(Bitwise<std::bit_or<>>());
    case Operator::bit_xor: return use(Bitwise<std::bit_xor<>>());
    case Operator::min_location: return use(Location<std::less<>>());
    case Operator::max_location: return use(Location<std::greater<>>());
  }
}

void with_type(Scalar scalar, auto use) {
  using std::type_identity;
  switch (scalar) {
    case Scalar::int8: return use(type_identity<std::int8_t>());
    case Scalar::int16: return use(type_identity<std::int16_t>());
    case Scalar::int32: return use(type_identity<std::int32_t>());
    case Scalar::int64: return use(type_identity<std::int64_t>());
    case Scalar::boolean:
    case Scalar::uint8: return use(type_identity<std::uint8_t>());
    case Scalar::uint16: return use(type_identity<std::uint16_t>());
    case Scalar::uint32: return use(type_identity<std::uint32_t>());
    case Scalar::uint64: return use(type_identity<std::uint64_t>());
    case Scalar::float32: return use(type_identity<float>());
    case Scalar::float64: return use(type_identity<double>());
    case Scalar::long_double: return use(type_identity<long double>());
    case Scalar::float128: return use(type_identity<Float128>());
    case Scalar::complex_float32: return use(type_identity<Complex<float>>());
    case Scalar::complex_float64: return use(type_identity<Complex<double>>());
    case Scalar::complex_long_double: return use(type_identity<Complex<long double>>());
    case Scalar::complex_float128: return use(type_identity<Complex<Float128>>());
    case Scalar::int16_int32: return use(type_identity<Located<std::int16_t, std::int32_t>>());
    case Scalar::int32_int32: return use(type_identity<Located<std::int32_t, std::int32_t>>());
    case Scalar::int64_int32: return use(type_identity<Located<std::int64_t, std::int32_t>>());
    case Scalar::float32_int32: return use(type_identity<Located<float, std::int32_t>>());
    case Scalar::float64_int32: return use(type_identity<Located<double, std::int32_t>>());
    case Scalar::long_double_int32: return use(type_identity<Located<long double, std::int32_t>>());
    case Scalar::float32_float32: return use(type_identity<Located<float, float>>());
    case Scalar::float64_float64: return use(type_identity<Located<double, double>>());
    case Scalar::float16: return use(type_identity<Float16>());
    case Scalar::bfloat16: return use(type_identity<BFloat16>());
  }
}

}  // namespace copse::datav::operators
