#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace copse {

static_assert(sizeof(std::size_t) == 8, "sizes are 64-bit");

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = 1024 * kib;
constexpr std::size_t cache_line_bytes = 64;
// Processors fetch lines in pairs, so data with different writers stays two lines apart.
constexpr std::size_t false_sharing_bytes = 2 * cache_line_bytes;

template <std::integral T>
constexpr T divide_up(T dividend, T divisor) {
  return (dividend + divisor - 1) / divisor;
}

// The smallest q with radix^q >= value.
constexpr int log_up(std::int64_t value, std::int64_t radix = 2) {
  int exponent = 0;
  for (std::int64_t reach = 1; reach < value; reach *= radix) ++exponent;
  return exponent;
}

constexpr std::int64_t power(std::int64_t radix, int exponent) {
  std::int64_t result = 1;
  for (; exponent > 0; --exponent) result *= radix;
  return result;
}

// Adds a value to a hash. Unlike std::hash it is the same in every process.
constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  // SplitMix64's increment and finaliser.
  std::uint64_t bits = hash * 0x9e3779b97f4a7c15 + value + 1;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

constexpr std::uint64_t digest(std::string_view text) {
  std::uint64_t hash = 0;
  for (const char letter : text) hash = mix(hash, static_cast<unsigned char>(letter));
  return hash;
}

}  // namespace copse
