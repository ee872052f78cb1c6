// The built-in reductions.
#pragma once

#include <cstdint>

namespace copse {

// clang-format off
enum class Operator : std::uint8_t {
  sum, product, min, max,
  logical_and, logical_or, logical_xor,
  bit_and, bit_or, bit_xor,
  min_location, max_location,
};

// A pair is a value followed at once, without padding, by its location.
enum class Scalar : std::uint8_t {
  int8, int16, int32, int64, uint8, uint16, uint32, uint64, boolean,
  float32, float64, long_double, float128,
  complex_float32, complex_float64, complex_long_double, complex_float128,
  int16_int32, int32_int32, int64_int32, float32_int32, float64_int32, long_double_int32,
  float32_float32, float64_float64,
  float16, bfloat16,
};
// clang-format on

// The bits of IEEE 754's binary16, and the upper half of a float's. Both are reduced as floats.
struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};

}  // namespace copse
