#include "profile/report.hpp"

namespace copse::profile {

void merge(Rows& into, const Rows& from) {
  for (const auto& [name, block] : from) into[name] += block;
}

Rows Report::totals() const {
  Rows totals;
  for (const auto& [name, rows] : communicators) profile::merge(totals, rows);
  return totals;
}

void Report::merge(const Report& other) {
  ranks += other.ranks;
  for (const auto& [name, rows] : other.communicators) profile::merge(communicators[name], rows);
}

}  // namespace copse::profile
