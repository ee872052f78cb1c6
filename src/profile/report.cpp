#include "profile/report.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <tuple>

#include "profile/blame.hpp"
#include "profile/imbalance.hpp"
#include "profile/sites.hpp"

namespace copse::profile {
namespace {

constexpr std::size_t most_communicators = 256;
// The lighter rows of `stacks` lose their callers.
constexpr std::size_t most_stacks = 128;
constexpr std::size_t most_awaited_ranks = 32;

constexpr std::array all_tables{&Report::operations, &Report::blocks, &Report::sites,
                                &Report::stacks};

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
  const auto unify = [&](Site& site) {
    if (site.line > 0)
      site = firsts.try_emplace({site.module, site.file, site.line}, site).first->second;
  };
  Table found;
  for (const auto& [unnamed, block] : sites) {
    Key key = symbols.look_up(unnamed);
    unify(key.site);
    std::ranges::for_each(key.callers, unify);
    join(found, key, block, ranks);
  }
  return found;
}

Table with_few_callers(const Table& stacks, int ranks) {
  Table few;
  for (std::size_t count = 0; auto& [key, block] : heaviest_first(stacks)) {
    if (++count > most_stacks) key.callers.clear();
    join(few, key, block, ranks);
  }
  return few;
}

// The others count as any rank.
void keep_most_awaited(std::map<int, double>& awaited) {
  std::vector<std::pair<int, double>> peers(awaited.begin(), awaited.end());
  std::ranges::stable_sort(peers, std::greater(), &std::pair<int, double>::second);
  awaited.clear();
  for (const auto& [peer, seconds] : peers)
    awaited[awaited.size() < most_awaited_ranks ? peer : any_rank] += seconds;
}

void set_own_spread(Report& report) {
  for (Table Report::* const table : all_tables) {
    for (auto& [key, block] : report.*table) {
      block.ranks = 1;
      block.min_seconds = block.max_seconds = block.seconds;
    }
  }
}

Table with_few_communicators(const Table& blocks, int ranks) {
  std::set<std::string> kept;
  for (const auto& [key, block] : heaviest_first(by_communicator(blocks))) {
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
  for (Table Report::* const table : all_tables) {
    for (const auto& [key, block] : more.*table) add((into.*table)[key], block);
  }
  set_own_spread(into);
  into.origins.insert(more.origins.begin(), more.origins.end());
  for (const auto& [ends, bytes] : more.traffic) into.traffic[ends] += bytes;
  Rank& own = into.by_rank.front();
  const Rank& same = more.by_rank.front();
  for (const auto& [op, times] : same.ops) own.ops[op].seconds += times.seconds;
  for (const auto& [call_class, seconds] : same.classes) own.classes[call_class] += seconds;
  for (const auto& [peer, seconds] : same.awaited) own.awaited[peer] += seconds;
  own.run_seconds = std::max(own.run_seconds, same.run_seconds);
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
  for (Table Report::* const table : all_tables) {
    for (const auto& [key, block] : other.*table) merge((into.*table)[key], block);
  }
  into.origins.merge(other.origins);
  for (const auto& [ends, bytes] : other.traffic) into.traffic[ends] += bytes;
  const bool has_first_rank = !other.by_rank.empty() && other.by_rank.front().rank == 0;
  if (has_first_rank || into.job == JobInfo()) into.job = std::move(other.job);
  std::ranges::move(other.by_rank, std::back_inserter(into.by_rank));
}

void trim_own(Report& report) {
  report.stacks = with_few_callers(report.stacks, 1);
  keep_most_awaited(report.by_rank.front().awaited);
  set_own_spread(report);
}

void finish(Report& report) {
  std::ranges::sort(report.by_rank, {}, &Rank::rank);
  Symbols symbols;
  report.sites = with_symbols(report.sites, symbols, saved_ranks(report));
  report.stacks = with_symbols(with_few_callers(report.stacks, saved_ranks(report)), symbols,
                               saved_ranks(report));
  for (Rank& rank : report.by_rank) {
    if (rank.last_call) rank.last_call = symbols.look_up(*rank.last_call);
  }
  report.blocks = with_few_communicators(report.blocks, saved_ranks(report));
  std::map<std::string, Key> origins;
  for (const auto& [key, block] : report.blocks) {
    if (auto origin = report.origins.extract(key.communicator))
      origins[key.communicator] = symbols.look_up(origin.mapped());
  }
  report.origins = std::move(origins);
  blame(report);
  trace_imbalance(report);
}

std::vector<Row> heaviest_first(const Table& table) {
  std::vector<Row> rows(table.begin(), table.end());
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row.second.seconds; });
  return rows;
}

Table by_communicator(const Table& blocks) {
  Table sums;
  for (const auto& [key, block] : blocks) add(sums[{.communicator = key.communicator}], block);
  return sums;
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
