#include "reporting/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>

#include "base/units.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "profile/summary.hpp"
#include "profile/words.hpp"
#include "reporting/sizes.hpp"

namespace copse::reporting {
namespace {

using namespace profile;

constexpr std::size_t most_rows = 14;

// Times are those of a mean rank, so that jobs of different sizes can be compared.
struct Side {
  explicit Side(const Report& report, bool by_size)
      : loads(by_op_and_size(by_size ? report.blocks : report.operations)),
        ranks(saved_ranks(report)),
        sum(total(report.operations)) {}

  Load at(const Key& key) const { return loads.contains(key) ? loads.at(key) : Load(); }
  double seconds(const Block& block) const { return block.seconds / ranks; }
  double wait_seconds(const Block& block) const { return block.wait_seconds / ranks; }

  std::map<Key, Load> loads;
  int ranks;
  Block sum;
};

std::string both(const std::string& a, const std::string& b) {
  return a == b ? a : fmt::format("{} > {}", a.empty() ? "-" : a, b.empty() ? "-" : b);
}

std::string change(double a, double b) {
  if (a <= 0 || b <= 0) return "-";
  return b < 2 * a ? fmt::format("{:+.0f}%", 100 * (b / a - 1)) : fmt::format("{:.1f}x", b / a);
}

Line line_of(const Key& key, const Side& a, const Side& b) {
  const Load in_a = a.at(key);
  const Load in_b = b.at(key);
  const auto time = [](const Side& side, const Load& load) {
    return load.block.calls > 0 ? format_seconds(side.seconds(load.block)) : "-";
  };
  return {key.op,
          both(in_a.algorithm, in_b.algorithm),
          describe_size_class(key.size_class),
          both(std::to_string(in_a.block.calls), std::to_string(in_b.block.calls)),
          time(a, in_a),
          time(b, in_b),
          change(a.seconds(in_a.block), b.seconds(in_b.block)),
          both(describe_waiting(in_a.block), describe_waiting(in_b.block))};
}

// Empty unless both profiles have all MPI time.
std::string compare_classes(const Report& a, const Report& b) {
  const auto is_whole = [](const Report& report) {
    return report.has_all_mpi_time() && report.unseen.empty();
  };
  if (!is_whole(a) || !is_whole(b)) return {};
  std::vector<std::pair<std::string, std::array<double, 2>>> rows;
  for (std::size_t side = 0; const Report* const report : {&a, &b}) {
    for (const Share& share : split_time(*report)) {
      auto row =
          std::ranges::find(rows, share.words, [](const auto& known) { return known.first; });
      if (row == rows.end()) row = rows.insert(row, {share.words, {}});
      row->second.at(side) = share.sum_seconds() / saved_ranks(*report);
    }
    ++side;
  }
  std::vector<Line> lines{{"time", "A", "B", "change"}};
  for (const auto& [words, seconds] : rows)
    lines.push_back({words, format_seconds(seconds[0]), format_seconds(seconds[1]),
                     change(seconds[0], seconds[1])});
  return tabulate(lines, 1) + '\n';
}

std::string verdict(const Side& a, const Side& b) {
  const auto from_to = [](double from, double to) {
    return fmt::format("from {} to {}", format_seconds(from), format_seconds(to));
  };
  const double a_wait = a.wait_seconds(a.sum);
  const double b_wait = b.wait_seconds(b.sum);
  return fmt::format(
      "From A to B, a mean rank's time in collectives goes {}:\n  waiting {}, and the rest {}.",
      from_to(a.seconds(a.sum), b.seconds(b.sum)), from_to(a_wait, b_wait),
      from_to(a.seconds(a.sum) - a_wait, b.seconds(b.sum) - b_wait));
}

}  // namespace

std::string compare(const Run& a, const Run& b) {
  const auto has_sizes = [](const Report& report) {
    return !report.blocks.empty() || report.operations.empty();
  };
  const bool by_size = has_sizes(a.report) && has_sizes(b.report);
  const Side side_a(a.report, by_size);
  const Side side_b(b.report, by_size);
  std::set<Key> all_keys;
  for (const Side* const side : {&side_a, &side_b}) {
    for (const auto& [key, load] : side->loads) all_keys.insert(key);
  }
  std::vector<Key> keys(all_keys.begin(), all_keys.end());
  std::ranges::stable_sort(keys, std::greater(), [&](const Key& key) {
    return std::abs(side_a.seconds(side_a.at(key).block) - side_b.seconds(side_b.at(key).block));
  });
  keys.resize(std::min(keys.size(), most_rows));

  std::vector<Line> lines{
      {"operation", "algorithm", "bytes", "calls", "A", "B", "change", "waiting"}};
  for (const Key& key : keys) lines.push_back(line_of(key, side_a, side_b));
  const auto introduce = [](const Run& run) {
    return fmt::format("{}{}, a {}", printable(run.name),
                       run.report.is_complete ? "" : " (cut short)", headline(run.report));
  };
  const std::size_t hidden = all_keys.size() - keys.size();
  return fmt::format("A: {}\nB: {}\n{}{}{}\n\n{}", introduce(a), introduce(b),
                     compare_classes(a.report, b.report), tabulate(lines, 2),
                     hidden > 0 ? fmt::format("\n  and {} more, which differ less", hidden) : "",
                     a.report.unseen.empty() && b.report.unseen.empty()
                         ? verdict(side_a, side_b)
                         : "A partial profile lacks some calls, so the times allow no conclusion.");
}

}  // namespace copse::reporting
