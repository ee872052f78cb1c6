#include "base/units.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace copse {
namespace {

struct Unit {
  std::string_view name;
  double worth;
};

constexpr std::array<Unit, 4> times{{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}}};

// The number is 0 unless it is positive and of a sane size.
std::pair<double, std::string_view> number_and_unit(std::string_view text) {
  text = trim(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_sane = error == std::errc{} && number > 1e-15 && number < 1e15;
  return {is_sane ? number : 0, trim({end, text.end()})};
}

// In the largest unit that leaves at least 1.
std::string in_units(double value, std::span<const Unit> units) {
  while (units.size() > 1 && value >= units[1].worth) units = units.subspan(1);
  const double number = value / units.front().worth;
  return fmt::format("{:.{}g} {}", number, number < 999.5 ? 3 : 4, units.front().name);
}

}  // namespace

double parse_seconds(std::string_view text) {
  const auto [number, rest] = number_and_unit(text);
  const auto* const unit =
      std::ranges::find(times, rest == "µs" ? "us" : canonical_name(rest), &Unit::name);
  if (number == 0 || unit == times.end()) {
    fail(Fault::setting, "'{}' is not a time. Write a number of ns, us, ms or s, as in 10us",
         trim(text));
  }
  return number * unit->worth;
}

std::string format_seconds(double seconds) {
  constexpr double hour = 3600;
  if (seconds < hour) return in_units(seconds, times);
  return fmt::format("{:.{}f} h", seconds / hour, seconds < 100 * hour ? 1 : 0);
}

double parse_rate(std::string_view text) {
  const auto [number, written] = number_and_unit(text);
  const std::string name = canonical_name(written);
  std::string_view unit = name;
  const std::size_t prefix =
      unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit.front());
  const bool is_binary = prefix != std::string_view::npos && unit.substr(1).starts_with('i');
  if (prefix != std::string_view::npos) unit.remove_prefix(is_binary ? 2 : 1);
  const bool names_bits = unit == "bit" || unit == "bit/s";
  if (number == 0 || !(names_bits || unit == "b/s" || unit == "bps")) {
    fail(Fault::setting,
         "'{}' is not a rate. Write bits or bytes a second, as in 10gbit or 1.2GB/s", trim(text));
  }
  // Here case does matter: Gb/s is bits and GB/s is bytes.
  const bool is_bits = names_bits || written[written.size() - unit.size()] == 'b';
  double scale = is_bits ? 1.0 / 8 : 1;
  for (std::size_t i = 0; prefix != std::string_view::npos && i <= prefix; ++i)
    scale *= is_binary ? 1024 : 1000;
  return number * scale;
}

std::string format_rate(double bytes_per_second) {
  constexpr std::array<Unit, 3> units{{{"kbit/s", 1e3}, {"Mbit/s", 1e6}, {"Gbit/s", 1e9}}};
  return in_units(8 * bytes_per_second, units);
}

std::string rounded_bytes(double bytes) {
  constexpr std::array<Unit, 5> units{
      {{"B", 1}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}}};
  return in_units(bytes, units);
}

}  // namespace copse
