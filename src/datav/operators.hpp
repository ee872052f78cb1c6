// What each built-in operator does to two elements, and on which types it is defined.
#pragma once

#include <concepts>
#include <limits>
#include <type_traits>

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
auto wrapping(T value) {
  if constexpr (std::integral<T>) {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  } else {
    return value;
  }
}

struct Sum {
  template <Real T>
  T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) + wrapping(b));
  }
  template <class T>
  Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.first + b.first, a.second + b.second};
  }
};

struct Product {
  template <Real T>
  T operator()(T a, T b) const {
    return static_cast<T>(wrapping(a) * wrapping(b));
  }
  template <class T>
  Complex<T> operator()(Complex<T> a, Complex<T> b) const {
    return {a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first};
  }
};

// Where the operands do not compare (NaN) or compare equal (+0 and -0), the left one stays.
struct Min {
  template <Real T>
  T operator()(T a, T b) const {
    return b < a ? b : a;
  }
};

struct Max {
  template <Real T>
  T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

template <class BitOperator>
struct Bitwise {
  template <std::integral T>
  T operator()(T a, T b) const {
    return static_cast<T>(BitOperator()(a, b));
  }
};

template <class BitOperator>
struct Logical {
  template <std::integral T>
  T operator()(T a, T b) const {
    return static_cast<T>(BitOperator()(int{a != 0}, int{b != 0}));
  }
};

// Of equal values, the lower location wins.
template <class Better>
struct Location {
  template <class V, class L>
  Located<V, L> operator()(Located<V, L> a, Located<V, L> b) const {
    return Better()(b.first, a.first) || (b.first == a.first && b.second < a.second) ? b : a;
  }
};

}  // namespace copse::datav::operators
