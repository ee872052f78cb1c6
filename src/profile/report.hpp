#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/output_file.hpp"

namespace copse::profile {

// Sums over calls, and in a job's report over ranks as well.
struct Block {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t participants = 0;  // each call adds the size of its communicator
  std::uint64_t nanoseconds = 0;

  Block& operator+=(const Block& other) {
    calls += other.calls;
    bytes += other.bytes;
    participants += other.participants;
    nanoseconds += other.nanoseconds;
    return *this;
  }

  double seconds() const { return 1e-9 * static_cast<double>(nanoseconds); }
  double mean_participants() const {
    return static_cast<double>(participants) / static_cast<double>(calls);
  }
};

struct RowName {
  std::string op;
  std::string algorithm;
  std::string reason;  // why this algorithm ran and not another; usually empty

  auto operator<=>(const RowName&) const = default;
};

using Rows = std::map<RowName, Block>;

// The profile of one rank, or of several merged.
struct Report {
  int ranks = 0;
  std::map<std::string, Rows> communicators;

  // Over all communicators.
  Rows totals() const;

  void merge(const Report& other);
};

void merge(Rows& into, const Rows& from);

// The table that is printed at exit.
std::string summarise(const Report& report);

// The profile file, as docs/profile.md describes it.
std::string to_json(const Report& report);

// Prints a job's profile and writes its file, or says why not.
void publish(const Report& report, const std::optional<OutputFile>& file);

// For passing a report between the ranks of one job.
std::string serialise(const Report& report);
Report deserialise(std::string_view bytes);

}  // namespace copse::profile
