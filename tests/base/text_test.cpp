#include "base/text.hpp"

#include <array>

#include "base/units.hpp"
#include "copse/arithmetic.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("sizes are read however people write them") {
  for (const char* text : {"64k", "64K", "64KB", "64KiB", " 64 kib ", "65536", "65536B"}) {
    CHECK(parse_bytes(text) == 64 * kib);
  }
  CHECK(parse_bytes("3G") == 3 * kib * mib);
  CHECK(parse_bytes("0") == 0);
}

TEST_CASE("what is not a size is refused, with an example") {
  for (const char* text : {"", "K", "1.5M", "-1", "64X", "64KK", "0x10"}) {
    CHECK(error_of([&] { parse_bytes(text); }) == Has{"as in 64K"});
  }
  CHECK(error_of([] { parse_bytes("99999999999T"); }) == Has{"does not fit"});
  CHECK(error_of([] { parse_bytes("99999999999999999999"); }) == Has{"does not fit"});
}

TEST_CASE("a size is written in its shortest exact form") {
  CHECK(format_bytes(0) == "0");
  CHECK(format_bytes(1025) == "1025");
  CHECK(format_bytes(64 * kib) == "64K");
  CHECK(format_bytes(3 * mib) == "3M");
}

TEST_CASE("times and rates are read however people write them") {
  CHECK(parse_seconds("1.5 MS") == doctest::Approx(1.5e-3));
  CHECK(parse_seconds("2µs") == parse_seconds("2us"));
  CHECK(format_seconds(parse_seconds("800ns")) == "800 ns");
  CHECK(format_seconds(20'460) == "5.7 h");
  CHECK(format_seconds(3.6e8) == "100000 h");
  for (const char* text : {"200mbit", "200 Mbit/s", "0.2Gb/s", "200mbps", "25MB/s", "25e6B/s"}) {
    CHECK(parse_rate(text) == doctest::Approx(25e6));
  }
  CHECK(parse_rate("1GiB/s") == kib * mib);
  for (const char* text : {"", "10", "0us", "-1us", "nanus", "infs", "us", "10 km", "10G"}) {
    CHECK(error_of([&] { parse_seconds(text); }) == Has{"as in 10us"});
    CHECK(error_of([&] { parse_rate(text); }) == Has{"as in 10gbit"});
  }
}

TEST_CASE("a choice ignores case, blanks and the kind of dash") {
  constexpr std::array<std::string_view, 2> choices{"binomial", "two_tree"};
  CHECK(parse_choice(" Two-Tree ", choices, "algorithm") == 1);
  CHECK(error_of([&] { parse_choice("twotree", choices, "algorithm"); }) ==
        "no such algorithm 'twotree'. Did you mean two_tree? Choices: binomial, two_tree");
  CHECK(error_of([&] { parse_choice("xyz", choices, "algorithm"); }) ==
        "no such algorithm 'xyz'. Choices: binomial, two_tree");
}

TEST_CASE("integers and flags are checked") {
  CHECK(parse_integer(" 7 ", 1, 7) == 7);
  for (const char* text : {"0", "8", "7x", "", "99999999999"}) {
    CHECK(error_of([&] { parse_integer(text, 1, 7); }) == Has{"from 1 to 7"});
  }
  CHECK(parse_flag("Yes"));
  CHECK_FALSE(parse_flag("off"));
}

}  // namespace copse::test
