#include "reporting/heat_map.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "base/units.hpp"
#include "profile/report.hpp"
#include "reporting/shades.hpp"

namespace copse::reporting {
namespace {

using namespace profile;

// Ranks beyond this number share columns, so that a column stays wide enough to see and point at.
constexpr int most_columns = 256;
constexpr std::size_t most_ops = 12;
constexpr std::size_t most_ticks = 16;

constexpr double left = 170;
constexpr double width = 840;
constexpr double row_height = 30;
constexpr double bars_height = 64;
constexpr double gap = 26;

struct Column {
  std::vector<const Rank*> ranks;  // a job that was cut short may lack some

  std::string name() const {
    std::vector<int> numbers(ranks.size());
    std::ranges::transform(ranks, numbers.begin(), &Rank::rank);
    return describe_ranks(numbers);
  }

  // The mean over those of the column's ranks that call the operation.
  std::optional<double> wait_seconds(const std::string& op) const {
    double sum = 0;
    int callers = 0;
    for (const Rank* const rank : ranks) {
      const auto found = rank->ops.find(op);
      if (found == rank->ops.end()) continue;
      sum += found->second.wait_seconds;
      ++callers;
    }
    return callers > 0 ? std::optional(sum / callers) : std::nullopt;
  }

  double delay_seconds() const {
    double sum = 0;
    for (const Rank* const rank : ranks) sum += total(*rank).delay_seconds + rank->caused_seconds;
    return sum;
  }
};

std::vector<std::string> ops_with_waiting(const Report& report) {
  Table sums;
  for (const auto& [key, block] : report.operations) {
    if (block.compared_calls > 0) sums[{.op = key.op}].seconds += block.wait_seconds;
  }
  std::vector<std::string> ops;
  for (const auto& [key, block] : heaviest_first(sums)) {
    if (ops.size() < most_ops) ops.push_back(key.op);
  }
  return ops;
}

class HeatMap {
 public:
  HeatMap(const Report& report, std::vector<std::string> ops)
      : ops_(std::move(ops)),
        ranks_per_column_(
            std::bit_ceil(static_cast<unsigned>((report.ranks - 1) / most_columns + 1))),
        columns_((report.ranks - 1) / ranks_per_column_ + 1) {
    for (const Rank& rank : report.by_rank)
      columns_.at(rank.rank / ranks_per_column_).ranks.push_back(&rank);
    // A balanced run stays pale, and its noise does not look like a finding.
    darkest_seconds_ = std::max(0.05 * run_seconds(report), 1e-9);
    for (const Column& column : columns_) {
      for (const std::string& op : ops_)
        darkest_seconds_ = std::max(darkest_seconds_, column.wait_seconds(op).value_or(0));
    }
  }

  Html draw(const std::set<int>& late_ranks) const {
    Html rows;
    for (std::size_t row = 0; row < ops_.size(); ++row) rows += draw_row(row);
    return Html(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="Waiting by rank and operation">)"
                "{}{}{}</svg>{}",
                left + width + 20, baseline() + gap, rows, draw_delays(late_ranks), draw_axis(),
                legend());
  }

 private:
  double column_width() const { return width / static_cast<double>(columns_.size()); }
  double x(std::size_t column) const { return left + static_cast<double>(column) * column_width(); }
  double middle(std::size_t column) const { return x(column) + column_width() / 2; }
  double seam() const { return columns_.size() <= 64 ? 2 : 0; }
  static double y(std::size_t row) { return static_cast<double>(row) * row_height; }
  double baseline() const { return y(ops_.size()) + gap + bars_height; }

  static Html label(double y, std::string_view text) {
    return Html(R"(<text class="label" x="{}" y="{}">{}</text>)", left - 10, y, text);
  }

  Html draw_row(std::size_t row) const {
    const std::string& op = ops_[row];
    Html drawn = label(y(row) + 19, op);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const std::optional<double> seconds = columns_[i].wait_seconds(op);
      if (!seconds) continue;
      const double share = *seconds / darkest_seconds_;
      drawn += Html(R"(<rect class="cell" x="{:.2f}" y="{}" width="{:.2f}" height="{}" fill="{}">)"
                    "<title>{}: waited {} in {}</title></rect>",
                    x(i), y(row), column_width() - seam(), row_height - 2, shade(share),
                    columns_[i].name(), format_seconds(*seconds), op);
      if (column_width() < 70) continue;
      drawn += Html(R"(<text class="value {}" x="{:.2f}" y="{}">{}</text>)",
                    share > 0.55 ? "light" : "", middle(i), y(row) + 19, format_seconds(*seconds));
    }
    return drawn;
  }

  Html draw_delays(const std::set<int>& late_ranks) const {
    double tallest = darkest_seconds_;
    for (const Column& column : columns_) tallest = std::max(tallest, column.delay_seconds());
    Html drawn = label(baseline() - 4, "made others wait");
    double labelled_up_to = 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Column& column = columns_[i];
      const double height = bars_height * column.delay_seconds() / tallest;
      const auto late = late_ranks.lower_bound(static_cast<int>(i * ranks_per_column_));
      const bool is_late = late != late_ranks.end() && *late / ranks_per_column_ == i;
      if (column.ranks.empty()) continue;
      drawn += Html(R"(<rect class="{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}">)"
                    "<title>{}: made the others wait {} in all</title></rect>",
                    is_late ? "late" : "delay", x(i), baseline() - height, column_width() - seam(),
                    height, column.name(), format_seconds(column.delay_seconds()));
      if (!is_late || middle(i) < labelled_up_to) continue;
      drawn += Html(R"(<text class="value late" x="{:.2f}" y="{:.2f}">rank {}</text>)", middle(i),
                    baseline() - height - 6, *late);
      labelled_up_to = middle(i) + 70;
    }
    return drawn;
  }

  Html draw_axis() const {
    Html drawn(R"(<path class="axis" d="M{} {}h{}"/>{})", left, baseline(), width - seam(),
               label(baseline() + 19, "rank"));
    const std::size_t step = std::bit_ceil((columns_.size() - 1) / most_ticks + 1);
    for (std::size_t i = 0; i < columns_.size(); i += step) {
      drawn += Html(R"(<text class="tick" x="{:.2f}" y="{}">{}</text>)", middle(i), baseline() + 19,
                    i * ranks_per_column_);
    }
    return drawn;
  }

  Html legend() const {
    return Html(
        R"(<p class="legend">0{}{} of waiting{}</p>)", shade_ramp(),
        format_seconds(darkest_seconds_),
        ranks_per_column_ > 1 ? fmt::format(", as the mean of {} ranks", ranks_per_column_) : "");
  }

  std::vector<std::string> ops_;
  std::size_t ranks_per_column_;
  std::vector<Column> columns_;
  double darkest_seconds_;
};

}  // namespace

Html heat_map(const Report& report, const std::set<int>& late_ranks) {
  std::vector<std::string> ops = ops_with_waiting(report);
  if (ops.empty() || report.by_rank.empty())
    return Html(R"(<p class="note">This run has no calls whose waiting can be told apart.</p>)");
  return HeatMap(report, std::move(ops)).draw(late_ranks);
}

}  // namespace copse::reporting
