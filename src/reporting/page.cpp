#include "reporting/page.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/units.hpp"
#include "page_files.hpp"
#include "profile/findings.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "reporting/heat_map.hpp"
#include "reporting/html.hpp"
#include "reporting/rank_charts.hpp"
#include "reporting/sizes.hpp"

namespace copse::reporting {
namespace {

using namespace profile;

constexpr std::size_t most_bars = 12;
constexpr std::size_t most_ranks = 5;
constexpr std::size_t most_sites = 1000;

double hundredths(double part, double whole) { return whole > 0 ? 100 * part / whole : 0; }

Html section(std::string_view id, std::string_view title, std::string_view note, const Html& body) {
  if (body.markup().empty()) return {};
  return Html(R"(<section id="{}"><h2>{}</h2><p class="note">{}</p>{}</section>)"
              "\n",
              id, title, note, body);
}

// The ranks that the report names as late, in any row or by themselves.
std::set<int> late_ranks(const Report& report) {
  std::set<int> ranks;
  for (const Rank& rank : report.by_rank) {
    if (rank.is_late) ranks.insert(rank.rank);
  }
  for (const Table* const table : {&report.operations, &report.sites}) {
    for (const auto& [key, block] : *table) {
      if (block.late_rank) ranks.insert(*block.late_rank);
    }
  }
  return ranks;
}

Html overview(const Report& report) {
  std::set<std::string_view> hosts;
  for (const Rank& rank : report.by_rank) hosts.insert(rank.host);
  const Block sum = total(report.operations);
  const double seconds = run_seconds(report);
  const bool is_whole = report.unseen.empty();
  const std::string waiting = is_whole ? describe_waiting(report) : "";
  const auto tile = [](std::string_view kind, const auto& value, std::string_view meaning) {
    return Html(R"(<div class="tile {}"><b>{}</b>{}</div>)", kind, value, meaning);
  };
  if (report.by_rank.empty()) return tile("", report.ranks, "ranks");
  Html sentences;
  for (const std::string& sentence : findings(report)) sentences += Html("<li>{}</li>", sentence);
  return Html(
      R"(<div class="tiles">{}{}{}{}{}</div><p class="note">{}</p><ul id="findings">{}</ul>)",
      tile("", report.ranks,
           fmt::format("{} on {}", report.ranks == 1 ? "rank" : "ranks",
                       hosts.size() == 1 ? "one host" : fmt::format("{} hosts", hosts.size()))),
      tile("", format_seconds(seconds), "of run time"),
      is_whole && report.has_all_mpi_time()
          ? tile("", percent(mean_over_ranks(report, mpi_seconds), seconds), "of it in MPI")
          : Html(),
      is_whole
          ? tile("transfer", percent(sum.seconds, rank_seconds(report)), "of it in collectives")
          : tile("", "partial", "profile"),
      waiting.empty() ? Html() : tile("wait", waiting, "of it waiting for other ranks"),
      describe(report.network), sentences);
}

Html time_by_size(const Report& report) {
  const auto by_key = by_op_and_size(report.blocks.empty() ? report.operations : report.blocks);
  if (by_key.empty()) return {};
  std::vector<std::pair<Key, Load>> loads(by_key.begin(), by_key.end());
  std::ranges::stable_sort(loads, std::greater(),
                           [](const auto& load) { return load.second.block.seconds; });
  const double longest = loads.front().second.block.seconds;
  const int ranks = saved_ranks(report);
  Html rows;
  double rest = 0;
  for (std::size_t shown = 0; const auto& [key, load] : loads) {
    const Block& block = load.block;
    if (++shown > most_bars) {
      rest += block.seconds;
      continue;
    }
    const double transfer = transfer_seconds(block);
    rows +=
        Html(R"(<tr><th>{}</th><td>{}</td><td class="dim">{}</td><td class="bar">)"
             R"(<i class="{}" style="width:{:.2f}%"></i><i class="wait" style="width:{:.2f}%"></i>)"
             R"(</td><td class="n">{}</td><td class="n dim">{}</td></tr>)",
             key.op, block.bytes > 0 ? describe_size_class(key.size_class) : "", load.algorithm,
             is_split(block) ? "transfer" : "whole", hundredths(transfer, longest),
             hundredths(block.seconds - transfer, longest), format_seconds(block.seconds / ranks),
             describe_bandwidth(block));
  }
  return Html(
      R"(<table><thead><tr><th>operation</th><th>bytes</th><th>algorithm</th><th></th>)"
      R"(<th class="n">time</th><th class="n">bandwidth</th></tr></thead><tbody>{}</tbody></table>)"
      R"(<p class="legend"><b><i class="transfer"></i>transfer</b><b><i class="wait"></i>waiting for )"
      R"(other ranks</b><b><i class="whole"></i>not told apart</b><span>{}</span></p>)",
      rows,
      loads.size() > most_bars ? fmt::format("and {} more, with {}", loads.size() - most_bars,
                                             format_seconds(rest / ranks))
                               : "");
}

Html latest_ranks(const Report& report, const std::set<int>& late) {
  std::vector<std::pair<double, const Rank*>> delays;
  for (const Rank& rank : report.by_rank) {
    const double seconds = total(rank).delay_seconds + rank.caused_seconds;
    if (seconds > 0) delays.emplace_back(seconds, &rank);
  }
  if (delays.empty()) return {};
  std::ranges::stable_sort(delays, std::greater(), [](const auto& delay) { return delay.first; });
  delays.resize(std::min(delays.size(), std::max(most_ranks, late.size())));
  const double waited = waiting_seconds(report);
  Html rows;
  for (const auto& [seconds, rank] : delays) {
    const auto worst = std::ranges::max_element(
        rank->ops, {}, [](const auto& op) { return op.second.delay_seconds; });
    const bool is_by_imbalance = 2 * rank->caused_seconds > seconds;
    rows += Html(
        R"(<tr><th>{}</th><td>{}</td><td class="dim">{}</td><td class="bar">)"
        R"(<i class="{}" style="width:{:.2f}%"></i></td><td class="n">{}</td>)"
        R"(<td class="n dim">{}</td></tr>)",
        rank->rank, rank->host, is_by_imbalance ? "messages and rooted calls" : worst->first,
        late.contains(rank->rank) ? "late" : "delay", std::min(hundredths(seconds, waited), 100.0),
        format_seconds(seconds), percent(seconds, waited));
  }
  return Html(R"(<table><thead><tr><th>rank</th><th>host</th><th>mostly in</th><th></th>)"
              R"(<th class="n">caused</th><th class="n">of all waiting</th></tr></thead>)"
              "<tbody>{}</tbody></table>",
              rows);
}

Html number_cell(double value, std::string_view text) {
  return Html(R"(<td class="n" data-value="{}">{}</td>)", value, text);
}

Html sortable(std::initializer_list<const char*> words, std::initializer_list<const char*> numbers,
              const Html& rows) {
  if (rows.markup().empty()) return {};
  Html heading;
  for (const char* const name : words) heading += Html("<th><button>{}</button></th>", name);
  for (const char* const name : numbers)
    heading += Html(R"(<th class="n"><button>{}</button></th>)", name);
  return Html(R"(<div class="scroll"><table class="sortable"><thead><tr>{}</tr></thead>)"
              "<tbody>{}</tbody></table></div>",
              heading, rows);
}

const Table& sites_of(const Report& report) {
  return report.stacks.empty() ? report.sites : report.stacks;
}

Html site_cell(const Key& key) {
  return Html(R"(<td class="site" title="{}">{}{}</td>)",
              key.site.file.empty() ? key.site.module : key.site.file, describe(key.site),
              key.callers.empty() ? Html() : Html("<small>from {}</small>", describe(key.callers)));
}

Html call_sites(const Report& report) {
  std::vector<Row> sites = heaviest_first(sites_of(report));
  sites.resize(std::min(sites.size(), most_sites));
  Html rows;
  for (const auto& [key, block] : sites) {
    const std::optional<int> late = block.late_rank;
    const auto calls = static_cast<double>(block.calls);
    const auto bytes = static_cast<double>(block.bytes);
    rows += Html("<tr>{}<td>{}</td>{}{}{}{}{}</tr>\n", site_cell(key), key.op,
                 number_cell(calls, std::to_string(block.calls)),
                 number_cell(bytes, rounded_bytes(bytes)),
                 number_cell(block.seconds, format_seconds(block.seconds)),
                 number_cell(block.wait_seconds,
                             block.compared_calls > 0 ? format_seconds(block.wait_seconds) : "-"),
                 number_cell(late.value_or(-1), late ? std::to_string(*late) : "-"));
  }
  return sortable({"call site", "operation"}, {"calls", "bytes", "time", "waiting", "late rank"},
                  rows);
}

Html communicators(const Report& report) {
  Html rows;
  for (const auto& [key, block] : heaviest_first(by_communicator(report.blocks))) {
    const auto origin = report.origins.find(key.communicator);
    const double ranks = block.mean_participants();
    rows += Html(R"(<tr><td class="site">{}</td>{}{}{}{}</tr>)", key.communicator,
                 origin != report.origins.end()
                     ? Html("<td>{}</td>{}", origin->second.op, site_cell(origin->second))
                     : Html("<td></td><td></td>"),
                 number_cell(ranks, ranks > 0 ? fmt::format("{:.0f}", ranks) : "-"),
                 number_cell(static_cast<double>(block.calls), std::to_string(block.calls)),
                 number_cell(block.seconds, format_seconds(block.seconds)));
  }
  return sortable({"communicator", "made by", "at"}, {"ranks", "calls", "time"}, rows);
}

Html job_facts(const JobInfo& job) {
  Html rows;
  const auto add_row = [&](std::string_view name, const std::string& value) {
    if (!value.empty())
      rows += Html(R"(<tr><th>{}</th><td class="site">{}</td></tr>)", name, value);
  };
  add_row("command", fmt::format("{}", fmt::join(job.command, " ")));
  add_row("date", job.date);
  add_row("MPI", job.mpi);
  add_row("copse", job.copse);
  for (const auto& [name, value] : job.settings) add_row(name, value);
  return rows.markup().empty() ? Html() : Html(R"(<table class="facts">{}</table>)", rows);
}

Html reasons(const Report& report) {
  Html rows;
  for (const auto& [key, block] : heaviest_first(report.operations)) {
    if (key.reason.empty()) continue;
    rows +=
        Html("<tr><td>{}</td><td>{}</td><td>{}</td>{}{}</tr>\n", key.op, key.algorithm, key.reason,
             number_cell(static_cast<double>(block.calls), std::to_string(block.calls)),
             number_cell(block.seconds, format_seconds(block.seconds)));
  }
  return sortable({"operation", "run by", "reason"}, {"calls", "time"}, rows);
}

}  // namespace

std::string to_page(const Report& report, std::string_view title) {
  const std::set<int> late = late_ranks(report);
  Html body = overview(report);
  body += section("classes", "Where each rank's time goes",
                  "A rank that computes while the others are in MPI holds them up.",
                  time_by_rank(report));
  body += section("late", "Who is waited for",
                  late.empty() ? "No rank stands out as late."
                               : "The waiting that a rank has caused, summed over the others. "
                                 "Red ones stand out as late.",
                  latest_ranks(report, late));
  body += section("sizes", "Collectives by operation and size", "As the mean over all ranks.",
                  time_by_size(report));
  body += section("waiting", "Who waits in collectives",
                  "A late rank is the pale one: it waits for nobody.", heat_map(report, late));
  body += section("sites", "Call sites",
                  fmt::format("Sums over ranks{}. Click a heading to sort.",
                              sites_of(report).size() > most_sites
                                  ? fmt::format(", for the {} heaviest sites", most_sites)
                                  : ""),
                  call_sites(report));
  body += section("traffic", "Bytes between ranks", "In point-to-point and one-sided calls.",
                  traffic_matrix(report));
  body += section("communicators", "Communicators", "Their collectives, as sums over ranks.",
                  communicators(report));
  body += section("reasons", "Calls that took another way", "Sums over ranks.", reasons(report));
  body += section("job", "The job", "As rank 0 has run it.", job_facts(report.job));
  return Html(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}: copse profile</title>
<style>{1}</style>
<main>
<header><h1>{0}</h1><span>as profiled by copse</span></header>
{2}</main>
<script>{3}</script>
</html>
)",
              title, Html::trusted(page_css), body, Html::trusted(page_js))
      .markup();
}

}  // namespace copse::reporting
