#include "reporting/csv.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "profile/words.hpp"

namespace copse::reporting {
namespace {

using namespace profile;

// A spreadsheet would run a cell that begins like a formula, so that gets an apostrophe first.
std::string cell(const std::string& text) {
  const bool is_like_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!is_like_formula && text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = is_like_formula ? "\"'" : "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string cell(auto number) { return fmt::format("{}", number); }

std::string cells(const auto&... values) {
  return fmt::format("{}", fmt::join(std::array{cell(values)...}, ","));
}

std::string rows(const Table& table, std::string_view key_names, auto key_cells) {
  std::string text = fmt::format(
      "{},calls,bytes,seconds,ranks,min_seconds,max_seconds,compared_calls,wait_seconds,"
      "late_rank\n",
      key_names);
  for (const auto& [key, block] : heaviest_first(table)) {
    text +=
        fmt::format("{},{},{}\n", key_cells(key),
                    cells(block.calls, block.bytes, block.seconds, block.ranks, block.min_seconds,
                          block.max_seconds, block.compared_calls, block.wait_seconds),
                    block.late_rank ? cell(*block.late_rank) : "");
  }
  return text;
}

std::string collectives(const Report& report) {
  return rows(report.operations, "op,algorithm,reason",
              [](const Key& key) { return cells(key.op, key.algorithm, key.reason); });
}

std::string blocks(const Report& report) {
  return rows(report.blocks, "op,algorithm,reason,communicator,size_class", [](const Key& key) {
    return cells(key.op, key.algorithm, key.reason, key.communicator, key.size_class);
  });
}

std::string sites(const Report& report) {
  return rows(report.sites, "op,function,file,line,module,offset", [](const Key& key) {
    const Site& site = key.site;
    return cells(key.op, site.function, site.file, site.line, site.module, site.offset);
  });
}

std::string stacks(const Report& report) {
  return rows(report.stacks, "op,class,function,file,line,module,offset,callers",
              [](const Key& key) {
                const Site& site = key.site;
                return cells(key.op, key.call_class, site.function, site.file, site.line,
                             site.module, site.offset, describe(key.callers));
              });
}

std::string classes(const Report& report) {
  std::string text = "rank,host,run_seconds,class,seconds\n";
  const std::vector<Share> shares = split_time(report);
  for (std::size_t i = 0; i < report.by_rank.size(); ++i) {
    const Rank& rank = report.by_rank[i];
    for (const Share& share : shares)
      text += cells(rank.rank, rank.host, rank.run_seconds, share.key, share.seconds[i]) + '\n';
  }
  return text;
}

std::string traffic(const Report& report) {
  std::string text = "from,to,bytes\n";
  for (const auto& [ends, bytes] : report.traffic)
    text += cells(ends.first, ends.second, bytes) + '\n';
  return text;
}

std::string by_rank(const Report& report) {
  std::string text = "rank,host,run_seconds,op,seconds,wait_seconds,delay_seconds\n";
  for (const Rank& rank : report.by_rank) {
    for (const auto& [op, times] : rank.ops) {
      text += cells(rank.rank, rank.host, rank.run_seconds, op, times.seconds, times.wait_seconds,
                    times.delay_seconds);
      text += '\n';
    }
  }
  return text;
}

}  // namespace

std::string to_csv(const Report& report, std::string_view table) {
  constexpr std::array<std::string_view, 7> names{"blocks", "collectives", "sites",  "by_rank",
                                                  "stacks", "classes",     "traffic"};
  constexpr std::array writers{blocks, collectives, sites, by_rank, stacks, classes, traffic};
  return writers.at(parse_choice(table, names, "table"))(report);
}

}  // namespace copse::reporting
