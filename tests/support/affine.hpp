#pragma once

#include <cstddef>
#include <cstdint>

#include "copse/arithmetic.hpp"

namespace copse::test {

// The map x -> ax+b modulo a prime. Composing them is associative but not commutative.
struct Affine {
  static constexpr std::uint64_t prime = 2'147'483'647;

  static Affine of(int rank, std::size_t position) {
    const std::uint64_t bits = mix(rank, position);
    return {static_cast<std::uint32_t>(1 + bits % (prime - 1)),
            static_cast<std::uint32_t>((bits >> 32) % prime)};
  }

  // The composition of the maps of ranks 0 to ranks-1, in that order.
  static Affine fold(int ranks, std::size_t position) {
    Affine total = of(0, position);
    for (int rank = 1; rank < ranks; ++rank) total = total.then(of(rank, position));
    return total;
  }

  Affine then(Affine next) const {
    return {static_cast<std::uint32_t>(std::uint64_t{next.a} * a % prime),
            static_cast<std::uint32_t>((std::uint64_t{next.a} * b + next.b) % prime)};
  }

  bool operator==(const Affine&) const = default;

  std::uint32_t a;
  std::uint32_t b;
};

}  // namespace copse::test
