#include "reporting/rank_charts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "base/units.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "reporting/shades.hpp"

namespace copse::reporting {
namespace {

using namespace profile;

// An axis of ranks, on which each place has a run of them.
struct RankAxis {
  int places() const { return (ranks - 1) / ranks_per_place + 1; }
  double place_length() const { return length / places(); }
  int place_of(int rank) const { return rank / ranks_per_place; }
  double start(int place) const { return origin + place * place_length(); }
  double seam() const { return place_length() >= 12 ? 2 : 0; }

  std::string name(int place) const {
    const int first = place * ranks_per_place;
    const int last = first + std::min(ranks_per_place, ranks - first) - 1;
    return first == last ? fmt::format("rank {}", first) : fmt::format("ranks {}-{}", first, last);
  }

  // `draw` gets the middle of a place and its first rank.
  Html ticks(auto draw) const {
    constexpr int most_labels = 8;
    const auto step = static_cast<int>(std::bit_ceil<unsigned>((places() - 1) / most_labels + 1));
    Html drawn;
    for (int place = 0; place < places(); place += step)
      drawn += draw(start(place) + place_length() / 2, place * ranks_per_place);
    return drawn;
  }

  int ranks;
  int ranks_per_place;
  double origin;
  double length;
};

Html tick_below(double y, double x, int rank) {
  return Html(R"(<text class="tick" x="{:.1f}" y="{}">{}</text>)", x, y, rank);
}

// For each share and place, the mean seconds of those of its ranks that the report has.
std::vector<std::vector<double>> mean_seconds(const Report& report,
                                              const std::vector<Share>& shares,
                                              const RankAxis& axis) {
  std::vector<int> counts(axis.places());
  for (const Rank& rank : report.by_rank) ++counts.at(axis.place_of(rank.rank));
  std::vector<std::vector<double>> means;
  for (const Share& share : shares) {
    std::vector<double>& of_share = means.emplace_back(axis.places());
    for (std::size_t i = 0; i < share.seconds.size(); ++i) {
      const int place = axis.place_of(report.by_rank[i].rank);
      of_share[place] += share.seconds[i] / counts[place];
    }
  }
  return means;
}

}  // namespace

Html time_by_rank(const Report& report) {
  constexpr double top = 14;
  constexpr double height = 200;
  if (report.by_rank.empty() || !report.unseen.empty()) return {};
  const RankAxis axis{report.ranks, std::max(report.ranks_per_cell() / 2, 1), 110, 910};
  const std::vector<Share> shares = split_time(report);
  const auto means = mean_seconds(report, shares, axis);
  std::vector<double> sums(axis.places());
  for (const std::vector<double>& of_share : means)
    std::ranges::transform(sums, of_share, sums.begin(), std::plus());
  const double scale = height / std::max(std::ranges::max(sums), 1e-9);

  Html bars;
  Html legend;
  std::vector<double> levels(axis.places(), top + height);
  for (std::size_t i = 0; i < shares.size(); ++i) {
    for (int place = 0; place < axis.places(); ++place) {
      const double seconds = means[i][place];
      if (seconds <= 0) continue;
      bars += Html(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">)"
                   "<title>{}: {}, {}</title></rect>",
                   shares[i].key, axis.start(place), levels[place] -= seconds * scale,
                   axis.place_length() - axis.seam(), seconds * scale, axis.name(place),
                   shares[i].words, format_seconds(seconds));
    }
    legend += Html(R"(<b><i class="{}"></i>{} {}</b>)", shares[i].key, shares[i].words,
                   percent(shares[i].sum_seconds(), rank_seconds(report)));
  }
  const double below = top + height + 19;
  return Html(
      R"(<svg viewBox="0 0 1030 240" role="img" aria-label="Time by rank and class">{0}{1})"
      R"(<text class="label" x="100" y="{2}">{3}</text><text class="label" x="100" y="{4}">rank</text></svg>)"
      R"(<p class="legend">{5}</p>)",
      bars, axis.ticks([&](double x, int rank) { return tick_below(below, x, rank); }), top + 8,
      format_seconds(std::ranges::max(sums)), below, legend);
}

// The shades follow the logarithm, over a thousandfold range.
Html traffic_matrix(const Report& report) {
  constexpr double decades = 3;
  constexpr double side = 384;
  double most = 0;
  for (const auto& [ends, bytes] : report.traffic)
    most = std::max(most, static_cast<double>(bytes));
  if (most == 0) return {};
  const RankAxis columns{report.ranks, report.ranks_per_cell(), 70, side};
  const RankAxis rows{report.ranks, report.ranks_per_cell(), 44, side};
  Html cells;
  for (const auto& [ends, bytes] : report.traffic) {
    const int row = rows.place_of(ends.first);
    const int column = columns.place_of(ends.second);
    const double size = rows.place_length() - rows.seam();
    cells += Html(
        R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}"><title>{} to {}: {}</title></rect>)",
        columns.start(column), rows.start(row), size, size,
        shade(std::max(1 + std::log10(static_cast<double>(bytes) / most) / decades, 0.1)),
        rows.name(row), columns.name(column), rounded_bytes(static_cast<double>(bytes)));
  }
  const Html row_ticks = rows.ticks([](double y, int rank) {
    return Html(R"(<text class="tick label" x="62" y="{:.1f}">{}</text>)", y + 4, rank);
  });
  return Html(
      R"(<svg class="matrix" viewBox="0 0 460 432" role="img" aria-label="Bytes between ranks">)"
      R"(<rect class="ground" x="70" y="44" width="{0}" height="{0}"/>{1}{2}{3})"
      R"(<text class="value" x="262" y="14">to rank</text>)"
      R"x(<text class="value" transform="translate(12 236) rotate(-90)">from rank</text></svg>)x"
      R"(<p class="legend">{4} or less{5}{6}{7}</p>)",
      side, cells, columns.ticks([](double x, int rank) { return tick_below(36, x, rank); }),
      row_ticks, rounded_bytes(std::ceil(most / std::pow(10, decades))), shade_ramp(),
      rounded_bytes(most),
      rows.ranks_per_place > 1 ? fmt::format(", between runs of {} ranks", rows.ranks_per_place)
                               : "");
}

}  // namespace copse::reporting
