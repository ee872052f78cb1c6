// Conversions between floats and the two 16-bit formats. All instruction sets give the same bits,
// however the thread rounds and whether or not it flushes denormals.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "copse/scalar.hpp"
#include "datav/reduction.hpp"

namespace copse::datav {

template <class T>
concept HalfFloat = std::same_as<T, Float16> || std::same_as<T, BFloat16>;

namespace half_floats {

constexpr std::uint32_t float_infinity = 0x7f80'0000;
constexpr std::uint32_t float_sign = 0x8000'0000;
// A float has 13 more bits of fraction than a Float16, and its exponent's bias is 112 higher.
constexpr std::uint32_t fraction_gap = 13;
constexpr std::uint32_t bias_gap = 112;
constexpr std::uint32_t float16_infinity = 0x7c00;

// Drops the lowest `places` bits. It rounds to the nearest, and from a tie to the even.
constexpr std::uint32_t round_off(std::uint32_t bits, std::uint32_t places) {
  return (bits + (1U << (places - 1)) - 1 + (bits >> places & 1)) >> places;
}

// These four take and return a float's bits. A NaN that is narrowed becomes quiet.

constexpr std::uint32_t widen(BFloat16 value) { return std::uint32_t{value.bits} << 16; }

constexpr void narrow(std::uint32_t bits, BFloat16& value) {
  const bool is_nan = (bits & ~float_sign) > float_infinity;
  value.bits = static_cast<std::uint16_t>(is_nan ? bits >> 16 | 0x40 : round_off(bits, 16));
}

constexpr std::uint32_t widen(Float16 value) {
  const std::uint32_t size = value.bits & 0x7fffU;
  const std::uint32_t sign = (value.bits & 0x8000U) << 16;
  if (size < 0x400) return sign | std::bit_cast<std::uint32_t>(static_cast<float>(size) * 0x1p-24F);
  if (size >= float16_infinity) return sign | float_infinity | size << fraction_gap;
  return sign | ((size << fraction_gap) + (bias_gap << 23));
}

constexpr void narrow(std::uint32_t bits, Float16& value) {
  const std::uint32_t size = bits & ~float_sign;
  const std::uint32_t exponent = size >> 23;
  const std::uint32_t fraction = size & 0x7f'ffff;
  std::uint32_t rounded = 0;
  if (size > float_infinity) {
    rounded = float16_infinity | 0x200 | fraction >> fraction_gap;
  } else if (exponent > bias_gap) {
    rounded = std::min(round_off(size - (bias_gap << 23), fraction_gap), float16_infinity);
  } else {  // a denormal, in which the leading 1 is written out
    rounded = round_off(fraction | 1U << 23, std::min(fraction_gap + bias_gap + 1 - exponent, 31U));
  }
  value.bits = static_cast<std::uint16_t>((bits & float_sign) >> 16 | rounded);
}

template <class T>
[[gnu::always_inline]] inline void widen_all(const std::byte* __restrict from,
                                             std::byte* __restrict to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint16_t narrow_bits = 0;
    std::memcpy(&narrow_bits, from + i * sizeof(T), sizeof(T));
    const std::uint32_t bits = widen(T{narrow_bits});
    std::memcpy(to + i * sizeof bits, &bits, sizeof bits);
  }
}

template <class T>
[[gnu::always_inline]] inline void narrow_all(const std::byte* __restrict from,
                                              std::byte* __restrict to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, from + i * sizeof bits, sizeof bits);
    T value{};
    narrow(bits, value);
    std::memcpy(to + i * sizeof(T), &value.bits, sizeof(T));
  }
}

}  // namespace half_floats

// The two functions of a Widening, for one format and instruction set.
template <HalfFloat T, Isa Set>
struct Conversions {
  static void widen(const std::byte* from, std::byte* to, std::size_t count) {
    half_floats::widen_all<T>(from, to, count);
  }
  static void narrow(const std::byte* from, std::byte* to, std::size_t count) {
    half_floats::narrow_all<T>(from, to, count);
  }
};

#ifdef __x86_64__

// The compiler vectorises BFloat16's loops.
template <>
struct Conversions<BFloat16, Isa::avx2> {
  [[gnu::target("avx2")]] static void widen(const std::byte* from, std::byte* to,
                                            std::size_t count) {
    half_floats::widen_all<BFloat16>(from, to, count);
  }
  [[gnu::target("avx2")]] static void narrow(const std::byte* from, std::byte* to,
                                             std::size_t count) {
    half_floats::narrow_all<BFloat16>(from, to, count);
  }
};

template <>
struct Conversions<BFloat16, Isa::avx512> {
  [[gnu::target("avx512f,avx512bw,avx512vl")]] static void widen(const std::byte* from,
                                                                 std::byte* to, std::size_t count) {
    half_floats::widen_all<BFloat16>(from, to, count);
  }
  [[gnu::target("avx512f,avx512bw,avx512vl")]] static void narrow(const std::byte* from,
                                                                  std::byte* to,
                                                                  std::size_t count) {
    half_floats::narrow_all<BFloat16>(from, to, count);
  }
};

// Float16 has instructions of its own, F16C, in all processors that have AVX2.
template <Isa Set>
  requires(Set != Isa::baseline)
struct Conversions<Float16, Set> {
  static constexpr std::size_t lanes = 8;

  [[gnu::target("avx2,f16c")]] static void widen(const std::byte* from, std::byte* to,
                                                 std::size_t count) {
    for (; count >= lanes; count -= lanes, from += sizeof(__m128i), to += sizeof(__m256)) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
      _mm256_storeu_ps(reinterpret_cast<float*>(to), _mm256_cvtph_ps(halves));
    }
    half_floats::widen_all<Float16>(from, to, count);
  }
  [[gnu::target("avx2,f16c")]] static void narrow(const std::byte* from, std::byte* to,
                                                  std::size_t count) {
    for (; count >= lanes; count -= lanes, from += sizeof(__m256), to += sizeof(__m128i)) {
      const __m256 floats = _mm256_loadu_ps(reinterpret_cast<const float*>(from));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                       _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
    }
    half_floats::narrow_all<Float16>(from, to, count);
  }
};

#endif

}  // namespace copse::datav
