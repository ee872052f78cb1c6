#include "profile/report.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <tuple>

#include "profile/blame.hpp"
#include "profile/sites.hpp"

namespace copse::profile {
namespace {

constexpr std::size_t most_communicators = 256;

// Which ranks two merged rows share is no longer known, so their sum has no minimum and maximum.
void join(Table& table, const Key& key, const Block& block, int ranks) {
  const auto [found, is_new] = table.try_emplace(key, block);
  if (is_new) return;
  Block& sum = found->second;
  add(sum, block);
  sum.ranks = std::min(sum.ranks + block.ranks, ranks);
  sum.min_seconds = sum.max_seconds = 0;
}

// Copies of one line, as in a loop that the compiler has unrolled, become one site.
Table with_symbols(const Table& sites, Symbols& symbols, int ranks) {
  std::map<std::tuple<std::string, std::string, int>, Site> firsts;
  Table found;
  for (const auto& [unnamed, block] : sites) {
    Key key = unnamed;
    key.site = symbols.look_up(key.site);
    if (key.site.line > 0) {
      key.site = firsts.try_emplace({key.site.module, key.site.file, key.site.line}, key.site)
                     .first->second;
    }
    join(found, key, block, ranks);
  }
  return found;
}

Table with_few_communicators(const Table& blocks, int ranks) {
  Table sums;
  for (const auto& [key, block] : blocks) add(sums[{.communicator = key.communicator}], block);
  std::set<std::string> kept;
  for (const auto& [key, block] : heaviest_first(sums)) {
    if (kept.size() < most_communicators) kept.insert(key.communicator);
  }
  Table few;
  for (const auto& [named, block] : blocks) {
    Key key = named;
    if (!kept.contains(key.communicator)) key.communicator = other_communicators;
    join(few, key, block, ranks);
  }
  return few;
}

}  // namespace

void add(Block& into, const Block& more) {
  into.calls += more.calls;
  into.bytes += more.bytes;
  into.participants += more.participants;
  into.seconds += more.seconds;
  into.compared_calls += more.compared_calls;
  into.compared_seconds += more.compared_seconds;
  into.wait_seconds += more.wait_seconds;
  if (into.last_rank == more.last_rank) {
    into.last_delay_seconds += more.last_delay_seconds;
    into.last_calls += more.last_calls;
  } else if (more.last_delay_seconds > into.last_delay_seconds || into.last_calls == 0) {
    into.last_rank = more.last_rank;
    into.last_delay_seconds = more.last_delay_seconds;
    into.last_calls = more.last_calls;
  }
}

void add(Report& into, const Report& more) {
  Rank& own = into.by_rank.front();
  for (Table Report::* const table : {&Report::operations, &Report::blocks, &Report::sites}) {
    for (const auto& [key, block] : more.*table) {
      Block& sum = (into.*table)[key];
      add(sum, block);
      sum.ranks = 1;
      sum.min_seconds = sum.max_seconds = sum.seconds;
    }
  }
  for (const auto& [op, times] : more.by_rank.front().ops) own.ops[op].seconds += times.seconds;
  own.run_seconds = std::max(own.run_seconds, more.by_rank.front().run_seconds);
}

void merge(Block& into, const Block& other) {
  add(into, other);
  into.min_seconds =
      into.ranks == 0 ? other.min_seconds : std::min(into.min_seconds, other.min_seconds);
  into.max_seconds = std::max(into.max_seconds, other.max_seconds);
  into.ranks += other.ranks;
}

void merge(Report& into, Report other) {
  into.ranks = std::max(into.ranks, other.ranks);
  into.is_complete &= other.is_complete;
  if (into.unseen.empty()) into.unseen = std::move(other.unseen);
  other.network.interfaces.merge(into.network.interfaces);
  into.network = std::move(other.network);
  for (Table Report::* const table : {&Report::operations, &Report::blocks, &Report::sites}) {
    for (const auto& [key, block] : other.*table) merge((into.*table)[key], block);
  }
  std::ranges::move(other.by_rank, std::back_inserter(into.by_rank));
}

void finish(Report& report) {
  std::ranges::sort(report.by_rank, {}, &Rank::rank);
  Symbols symbols;
  report.sites = with_symbols(report.sites, symbols, saved_ranks(report));
  for (Rank& rank : report.by_rank) {
    if (rank.last_call) rank.last_call->site = symbols.look_up(rank.last_call->site);
  }
  report.blocks = with_few_communicators(report.blocks, saved_ranks(report));
  blame(report);
}

std::vector<Row> heaviest_first(const Table& table) {
  std::vector<Row> rows(table.begin(), table.end());
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.second.seconds; });
  return rows;
}

Times total(const Rank& rank) {
  Times sum;
  for (const auto& [op, times] : rank.ops) {
    sum.seconds += times.seconds;
    sum.wait_seconds += times.wait_seconds;
    sum.delay_seconds += times.delay_seconds;
  }
  return sum;
}

Block total(const Table& table) {
  Block sum;
  for (const auto& [key, block] : table) add(sum, block);
  return sum;
}

}  // namespace copse::profile
