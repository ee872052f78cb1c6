#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "profile/report.hpp"

namespace copse::profile {

std::string summarise(const Report& report) {
  const Rows totals = report.totals();
  std::vector<std::pair<RowName, Block>> rows(totals.begin(), totals.end());
  std::ranges::stable_sort(rows, std::greater(),
                           [](const auto& row) { return row.second.nanoseconds; });

  std::string text =
      fmt::format("profile of {} rank{}", report.ranks, report.ranks == 1 ? "" : "s");
  if (rows.empty()) return text + ": none of the collectives that copse knows was called";
  std::size_t op_width = 11;
  for (const auto& [name, block] : rows) op_width = std::max(op_width, name.op.size() + 2);
  text += " (calls, bytes and seconds are sums over ranks)\n";
  text += fmt::format("  {:<{}}{:<19}{:>10}{:>12}{:>7}{:>11}{:>11}", "operation", op_width,
                      "algorithm", "calls", "bytes", "ranks", "seconds", "us/call");
  for (const auto& [name, block] : rows) {
    text += fmt::format("\n  {:<{}}{:<19}{:>10}{:>12}{:>7.1f}{:>11.4f}{:>11.2f}", name.op, op_width,
                        name.algorithm, block.calls,
                        rounded_bytes(static_cast<double>(block.bytes)), block.mean_participants(),
                        block.seconds(), 1e6 * block.seconds() / static_cast<double>(block.calls));
    if (!name.reason.empty()) text += "  " + name.reason;
  }
  return text;
}

void publish(const Report& report, const std::optional<OutputFile>& file) {
  notice(summarise(report));
  try {
    if (file) file->write(to_json(report));
  } catch (...) {
    notice(Error::current().what());
  }
}

}  // namespace copse::profile
