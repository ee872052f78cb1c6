// Arithmetic on reports.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "copse/profile.hpp"

namespace copse::profile {

// The name under which communicators are counted that have none, or are too many to keep apart.
inline constexpr const char* other_communicators = "others";

// add() sums further calls of the same rank. merge() sums the calls of other ranks.
void add(Block& into, const Block& more);
void add(Report& into, const Report& more);
void merge(Block& into, const Block& other);
void merge(Report& into, Report other);

// Readies one rank's report for merging: bounds its length, and sets the spread of its rows.
void trim_own(Report& report);

// Readies a merged report for people: sorts the ranks, looks the sites up in the program's
// symbols, counts all but the heaviest communicators together, and names the late ranks.
void finish(Report& report);

// heaviest_first() sorts a table's rows by their time, the longest first.
using Row = std::pair<Key, Block>;
std::vector<Row> heaviest_first(const Table& table);

// The sums of `blocks`, with keys that have only the communicator.
Table by_communicator(const Table& blocks);

// How many ranks the report's sums cover: fewer than the job's, if some have saved nothing.
inline int saved_ranks(const Report& report) {
  return report.by_rank.empty() ? report.ranks : static_cast<int>(report.by_rank.size());
}

double mean_over_ranks(const Report& report, auto figure) {
  double sum = 0;
  for (const Rank& rank : report.by_rank) sum += std::invoke(figure, rank);
  return report.by_rank.empty() ? 0 : sum / static_cast<double>(report.by_rank.size());
}
inline double run_seconds(const Report& report) {
  return mean_over_ranks(report, &Rank::run_seconds);
}

// The run's time, summed over ranks.
inline double rank_seconds(const Report& report) {
  return run_seconds(report) * static_cast<double>(report.by_rank.size());
}

// Whether at least half of a block's time has been split into waiting and transfer. The rest is
// then assumed to split in the same ratio.
inline bool is_split(const Block& block) {
  return block.compared_seconds > 0 && 2 * block.compared_seconds >= block.seconds;
}
inline double transfer_seconds(const Block& block) {
  return block.seconds -
         block.wait_seconds * (is_split(block) ? block.seconds / block.compared_seconds : 1);
}

// How far the last rank was behind the mean of the others, over all the calls that it was last in.
inline double lateness_seconds(const Block& block) {
  return block.last_delay_seconds / (block.mean_participants() - 1);
}

// The sum over a rank's operations, and the sum over a table's rows.
Times total(const Rank& rank);
Block total(const Table& table);

}  // namespace copse::profile
