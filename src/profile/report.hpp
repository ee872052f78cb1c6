// Arithmetic on reports.
#pragma once

#include <span>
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
// symbols, and counts all but the heaviest communicators together.
void finish(Report& report);

// The longest time first.
using Row = std::pair<Key, Block>;
std::vector<Row> heaviest_first(const Table& table);

// How many ranks its sums are over: fewer than the job's, if some have saved nothing.
inline int saved_ranks(const Report& report) {
  return report.by_rank.empty() ? report.ranks : static_cast<int>(report.by_rank.size());
}

// Over all its operations, and over all its rows.
Times total(const Rank& rank);
Block total(const Table& table);

}  // namespace copse::profile
