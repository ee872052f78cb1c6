// What tuning times, and in which order.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "copse/op.hpp"
#include "copse/profile.hpp"

namespace copse::tuning {

// Without a profile, only those can be tuned whose calls differ in one length alone.
constexpr bool is_tunable(Op op, bool has_profile) {
  return has_profile ? !is_among_neighbors(op) : has_equal_blocks(op);
}

// One collective at one length, on communicators of one size.
struct Target {
  Op op;
  int ranks;
  std::size_t bytes;

  bool operator==(const Target&) const = default;
};

// Every power of two on the whole job, the shortest first.
std::vector<Target> plan_all(std::span<const Op> ops, int ranks, std::size_t most_bytes);

// The calls that make up most of a profile's time in these collectives, the heaviest first. Waiting
// does not count. Throws a setting fault if there are none, or if the job had other than `ranks`.
std::vector<Target> plan_from(const profile::Report& report, std::span<const Op> ops, int ranks,
                              std::size_t most_bytes);

}  // namespace copse::tuning
