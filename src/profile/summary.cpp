#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "profile/report.hpp"

namespace copse::profile {
namespace {

std::string rounded_bytes(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, unit == 0 ? 0 : 1, units.at(unit));
}

}  // namespace

std::string summarise(const Report& report) {
  const Rows totals = report.totals();
  std::vector<std::pair<RowName, Block>> rows(totals.begin(), totals.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.nanoseconds; });

  std::string text =
      fmt::format("profile of {} rank{}", report.ranks, report.ranks == 1 ? "" : "s");
  if (rows.empty()) return text + ": none of the collectives that copse knows was called";
  text += " (calls, bytes and seconds are sums over ranks)\n";
  text += fmt::format("  {:<11}{:<19}{:>10}{:>12}{:>7}{:>11}{:>11}", "operation", "algorithm",
                      "calls", "bytes", "ranks", "seconds", "us/call");
  for (const auto& [name, block] : rows) {
    text += fmt::format("\n  {:<11}{:<19}{:>10}{:>12}{:>7.1f}{:>11.4f}{:>11.2f}", name.op,
                        name.algorithm, block.calls, rounded_bytes(block.bytes),
                        block.mean_participants(), block.seconds(),
                        1e6 * block.seconds() / static_cast<double>(block.calls));
    if (!name.reason.empty()) text += "  " + name.reason;
  }
  return text;
}

}  // namespace copse::profile
