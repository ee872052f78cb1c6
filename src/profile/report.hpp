// Arithmetic on reports.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "copse/profile.hpp"

namespace copse::profile {

// Where communicators are counted that have no name, or that are too many to keep apart.
inline constexpr const char* other_communicators = "others";

// Adds other calls of the same rank, and calls of other ranks.
void add(Block& into, const Block& more);
void add(Report& into, const Report& more);
void merge(Block& into, const Block& other);
void merge(Report& into, Report other);

// Readies a merged report for people: sorts the ranks, looks the sites up in the program's
// symbols, counts all but the heaviest communicators together, and names the late ranks.
void finish(Report& report);

// The longest time first.
using Row = std::pair<Key, Block>;
std::vector<Row> heaviest_first(const Table& table);

// How many ranks its sums are over: fewer than the job's, if some have saved nothing.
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

// Summed over ranks.
inline double rank_seconds(const Report& report) {
  return run_seconds(report) * static_cast<double>(report.by_rank.size());
}

// Whether most of its time has been told apart. The rest is then taken to be alike.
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

// Over all its operations, and over all its rows.
Times total(const Rank& rank);
Block total(const Table& table);

}  // namespace copse::profile
