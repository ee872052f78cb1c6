#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "datav/reduction.hpp"

namespace copse::test {
namespace {

struct HalfFormat {
  Scalar scalar;
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }
  // Of bits without a sign. Infinity counts as the next power of two, as it does in rounding.
  double value_of(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits % (1 << fraction_bits) + (exponent > 0 ? 1 << fraction_bits : 0);
    return std::ldexp(fraction, std::max(exponent, 1) - bias - fraction_bits);
  }
};

constexpr std::array half_formats{HalfFormat{Scalar::float16, 10, 15},
                                  HalfFormat{Scalar::bfloat16, 7, 127}};
constexpr int half_sign = 0x8000;

template <class To, class From>
std::vector<To> converted(datav::Widening::Conversion convert, const std::vector<From>& from) {
  std::vector<To> to(from.size());
  convert(reinterpret_cast<const std::byte*>(from.data()), reinterpret_cast<std::byte*>(to.data()),
          from.size());
  return to;
}

void for_each_widening(auto check) {
  for (const HalfFormat& format : half_formats) {
    for (const datav::Isa isa : datav::usable_isas()) {
      INFO(format.fraction_bits, " bits of fraction, ", name(isa));
      check(format, *builtin_reduction(Operator::sum, format.scalar, isa).widening);
    }
  }
}

}  // namespace

TEST_CASE("every 16-bit float widens to its value, and narrows back") {
  for_each_widening([](const HalfFormat& format, const datav::Widening& widening) {
    std::vector<std::uint16_t> all(1 << 16);
    std::iota(all.begin(), all.end(), 0);
    const auto floats = converted<float>(widening.widen, all);
    const auto back = converted<std::uint16_t>(widening.narrow, floats);
    const auto is_right = [&](int bits) {
      const int size = bits % half_sign;
      if (size > format.infinity())
        return std::isnan(floats[bits]) && back[bits] == (bits | 1 << (format.fraction_bits - 1));
      const double value = size < format.infinity() ? format.value_of(size) : HUGE_VAL;
      return floats[bits] == (bits >= half_sign ? -value : value) &&
             std::cmp_equal(back[bits], bits);
    };
    CHECK(std::ranges::count_if(all, is_right) == all.size());
  });
}

TEST_CASE("a float narrows to the nearest 16-bit one, and from a tie to the even") {
  for_each_widening([](const HalfFormat& format, const datav::Widening& widening) {
    std::vector<float> floats{std::numeric_limits<float>::max(),
                              std::numeric_limits<float>::denorm_min()};
    std::vector<std::uint16_t> expected{static_cast<std::uint16_t>(format.infinity()), 0};
    for (int below = 0; below < format.infinity(); ++below) {
      const auto tie =
          static_cast<float>((format.value_of(below) + format.value_of(below + 1)) / 2);
      floats.insert(floats.end(),
                    {std::nextafter(tie, 0.0F), tie, -tie, std::nextafter(tie, HUGE_VALF)});
      const int even = below + below % 2;
      for (const int bits : {below, even, even + half_sign, below + 1}) expected.push_back(bits);
    }
    CHECK((converted<std::uint16_t>(widening.narrow, floats) == expected));
    // The payload of this NaN lies wholly in the bits that are dropped.
    const std::vector nans(9, std::bit_cast<float>(0x7f80'0001));
    for (const int bits : converted<std::uint16_t>(widening.narrow, nans))
      CHECK(bits > format.infinity());
  });
}

}  // namespace copse::test
