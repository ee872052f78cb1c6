#include "profile/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "profile/file.hpp"
#include "profile/findings.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "profile/words.hpp"

namespace copse::profile {
namespace {

constexpr std::size_t most_blocks = 6;
constexpr std::size_t most_sites = 4;
constexpr std::size_t most_reasons = 3;
constexpr std::size_t most_origins = 3;
constexpr std::size_t line_width = 100;

// The heaviest rows under a heading, each with its callers below it, and a line for the rest.
std::string section(const Table& table, std::size_t most, Line heading, std::size_t words,
                    auto line_of) {
  if (table.empty()) return {};
  const std::vector<Row> rows = heaviest_first(table);
  const std::size_t shown = rows.size() <= most + 1 ? rows.size() : most;
  std::vector<Line> lines{std::move(heading)};
  for (const auto& [key, block] : std::span(rows).first(shown))
    lines.push_back(line_of(key, block));
  double rest = 0;
  for (const auto& [key, block] : std::span(rows).subspan(shown)) rest += block.seconds;
  const std::string aligned = tabulate(lines, words);
  const std::vector<std::string_view> texts = split(aligned, '\n');
  std::string text = fmt::format("\n\n{}", texts.at(1));
  for (std::size_t i = 0; i < shown; ++i) {
    text += fmt::format("\n{}", texts.at(i + 2));
    if (const std::vector<Site>& callers = rows[i].first.callers; !callers.empty())
      text += fmt::format("\n      from {:.120}", describe(callers));
  }
  return text + (shown == rows.size()
                     ? ""
                     : fmt::format("\n  and {} more, with {} of this time", rows.size() - shown,
                                   percent(rest, total(table).seconds)));
}

std::string split_section(const Report& report) {
  if (!report.has_all_mpi_time() || !report.unseen.empty() || report.by_rank.empty()) return {};
  std::vector<Line> lines{{"time", "share", "mean", "least", "on rank", "most", "on rank"}};
  for (const Share& share : split_time(report)) {
    const auto [least, most] = std::ranges::minmax_element(share.seconds);
    const auto rank_of = [&](auto position) {
      return std::to_string(report.by_rank[position - share.seconds.begin()].rank);
    };
    lines.push_back({share.words, percent(share.sum_seconds(), rank_seconds(report)),
                     format_seconds(share.sum_seconds() / saved_ranks(report)),
                     format_seconds(*least), rank_of(least), format_seconds(*most), rank_of(most)});
  }
  return '\n' + tabulate(lines, 1);
}

std::string blocks_section(const Report& report) {
  return section(report.blocks.empty() ? report.operations : report.blocks, most_blocks,
                 {"operation", "algorithm", "communicator", "bytes", "calls", "min", "mean", "max",
                  "waiting", "bandwidth"},
                 3, [&](const Key& key, Block block) -> Line {
                   if (block.ranks == 0) block.ranks = report.ranks;
                   return {key.op,
                           key.algorithm,
                           describe_communicator(key, block),
                           describe_size_class(key.size_class),
                           std::to_string(block.calls),
                           block.has_spread() ? format_seconds(block.min_seconds) : "-",
                           format_seconds(block.mean_seconds()),
                           block.has_spread() ? format_seconds(block.max_seconds) : "-",
                           describe_waiting(block),
                           describe_bandwidth(block)};
                 });
}

std::string sites_section(const Report& report) {
  return section(report.stacks.empty() ? report.sites : report.stacks, most_sites,
                 {"call site", "operation", "calls", "all ranks", "waiting", "late rank"}, 2,
                 [](const Key& key, const Block& block) -> Line {
                   const std::optional<int> late = block.late_rank;
                   return {describe(key.site),          key.op,
                           std::to_string(block.calls), format_seconds(block.seconds),
                           describe_waiting(block),     late ? std::to_string(*late) : "-"};
                 });
}

std::string origins_section(const Report& report) {
  Table origins;
  for (const auto& [key, block] : by_communicator(report.blocks)) {
    const auto found = report.origins.find(key.communicator);
    if (found == report.origins.end()) continue;
    Key origin = found->second;
    origin.communicator = key.communicator;
    origins[origin] = block;
  }
  return section(origins, most_origins, {"communicator", "made by", "at"}, 3,
                 [](const Key& key, const Block& block) -> Line {
                   return {describe_communicator(key, block), key.op, describe(key.site)};
                 });
}

std::string reasons_section(const Report& report) {
  Table reasons;
  for (const auto& [key, block] : report.operations) {
    if (key.reason.empty()) continue;
    add(reasons[{.algorithm = key.algorithm == "mpi" ? "the MPI" : "copse", .reason = key.reason}],
        block);
  }
  return section(reasons, most_reasons, {"run by", "reason", "calls", "all ranks"}, 2,
                 [](const Key& key, const Block& block) -> Line {
                   return {key.algorithm, key.reason, std::to_string(block.calls),
                           format_seconds(block.seconds)};
                 });
}

std::string bullet(const std::string& sentence) {
  std::string text = "\n  *";
  std::size_t line_start = 0;
  for (const std::string_view word : split(sentence, ' ')) {
    if (text.size() - line_start + word.size() > line_width) {
      line_start = text.size();
      text += "\n   ";
    }
    text += fmt::format(" {}", word);
  }
  return text;
}

}  // namespace

std::string headline(const Report& report) {
  std::string job = fmt::format("profile of {} rank{}", report.ranks, report.ranks == 1 ? "" : "s");
  if (!report.unseen.empty()) return "partial " + job;
  if (report.operations.empty() && report.stacks.empty())
    return job + ": no collective was counted";
  if (report.by_rank.empty()) return job;
  const bool has_all = report.has_all_mpi_time();
  const double seconds = has_all ? mean_over_ranks(report, mpi_seconds) * saved_ranks(report)
                                 : total(report.operations).seconds;
  const std::string waiting = describe_waiting(report);
  return fmt::format(
      "{}: {}, {} of it in {}{}{}", job, format_seconds(run_seconds(report)),
      percent(seconds, rank_seconds(report)), has_all ? "MPI" : "collectives",
      seconds > rank_seconds(report) ? " (summed over threads)" : "",
      waiting.empty() ? "" : fmt::format(", and {} waiting for other ranks", waiting));
}

std::string summarise(const Report& report) {
  const std::string network = describe(report.network);
  std::string text = headline(report) + (network.empty() ? "" : "\n  " + network) +
                     split_section(report) + sites_section(report) + blocks_section(report) +
                     origins_section(report) + reasons_section(report);
  const std::vector<std::string> sentences = findings(report);
  if (!sentences.empty()) text += '\n';
  for (const std::string& sentence : sentences) text += bullet(sentence);
  return text;
}

bool publish(Report report, const std::optional<OutputFile>& file) try {
  finish(report);
  notice(summarise(report));
  if (file) file->write(to_json(report));
  return true;
} catch (...) {
  notice(Error::current().what());
  return false;
}

}  // namespace copse::profile
