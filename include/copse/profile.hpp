// A profile, as programs read it. docs/profiling.md says what the figures mean.
#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace copse::profile {

// Where in the program a call is made.
struct Site {
  std::string module{};  // the path of the program or library; empty if the place is unknown
  std::string build_id{};
  std::uint64_t offset = 0;  // as addr2line takes it
  std::string function{};    // from here on, only what the module's symbols tell
  std::string file{};
  int line = 0;

  auto operator<=>(const Site&) const = default;
};

// What calls are counted under. Each table leaves empty the fields that it does not go by.
struct Key {
  std::string op{};  // MPI's name in lower case
  std::string algorithm{};
  std::string reason{};  // why this algorithm ran and not another; usually empty
  std::string communicator{};
  std::uint64_t size_class = 0;  // calls of at least these bytes, and under four times as many
  Site site{};
  // "point_to_point", "one_sided", "io" or "communicators". Empty for a collective.
  std::string call_class{};
  std::vector<Site> callers{};  // of the site's function, from the innermost on

  auto operator<=>(const Key&) const = default;
};

// Sums over calls and ranks. Ranks are those of the job, whatever the communicator.
struct Block {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t participants = 0;  // each call adds the size of its communicator
  double seconds = 0;

  // Of the calls whose durations the ranks have compared.
  std::uint64_t compared_calls = 0;
  double compared_seconds = 0;
  double wait_seconds = 0;

  // The rank that has made the others wait longest, for how long in all, and how often it came
  // last.
  int last_rank = 0;
  double last_delay_seconds = 0;
  std::uint64_t last_calls = 0;

  // How `seconds` is spread over the ranks that have such calls. The last two are 0 if unknown.
  int ranks = 0;
  double min_seconds = 0;
  double max_seconds = 0;

  // The last rank, if it stands out as the cause of the waiting.
  std::optional<int> late_rank{};

  bool has_spread() const { return max_seconds > 0; }
  double mean_seconds() const { return ranks > 0 ? seconds / ranks : 0; }
  double mean_participants() const {
    return calls > 0 ? static_cast<double>(participants) / static_cast<double>(calls) : 0;
  }
  bool operator==(const Block&) const = default;
};

using Table = std::map<Key, Block>;

// One rank's time in one operation.
struct Times {
  double seconds = 0;
  double wait_seconds = 0;
  double delay_seconds = 0;  // that the others have waited for it, summed over them

  bool operator==(const Times&) const = default;
};

// In place of a rank, for a wait that may be for any.
constexpr int any_rank = -1;

struct Rank {
  int rank = 0;
  std::string host{};
  double run_seconds = 0;              // less the pauses
  std::map<std::string, Times> ops{};  // the collectives
  double queued_share = 0;             // of its time, in which it was ready to run but had no core
  // Only in a profile that was saved before the job had ended: what the rank was doing.
  std::optional<Key> last_call{};
  bool is_in_last_call = false;
  double last_call_seconds = 0;  // that it has been the last one for, at least

  std::map<std::string, double> classes{};  // its seconds in other MPI calls, by Key::call_class
  // Its seconds in the calls whose waiting is not measured, by the rank that they needed.
  std::map<int, double> awaited{};
  // Of those, what it has waited for a busier rank, and what the others have so waited for it.
  double imbalance_seconds = 0;
  double caused_seconds = 0;
  bool is_late = false;  // it stands out as the cause of such waiting

  bool operator==(const Rank&) const = default;
};

// How the ranks were connected.
struct Network {
  // "shm" on one node. Otherwise what went between nodes: "ofi", or "mpi". Empty if it is unknown.
  std::string transport{};
  std::string provider{};  // libfabric's, as are the interfaces
  std::set<std::string> interfaces{};

  bool operator==(const Network&) const = default;
};

// What was run. All of it is empty in a profile of version 0.1.0.
struct JobInfo {
  std::vector<std::string> command{};
  std::string date{};   // of the start, in UTC: "2026-12-31T20:08:07Z"
  std::string copse{};  // the version
  std::string mpi{};    // the first line of its version. Empty unless copse was preloaded
  std::map<std::string, std::string> settings{};  // copse's, where they were set

  bool operator==(const JobInfo&) const = default;
};

// The profile of one rank, or of several merged.
struct Report {
  int ranks = 0;            // of the job
  bool is_complete = true;  // the job has ended in good order
  Table operations{};       // by op, algorithm and reason
  Table blocks{};           // by those, communicator and size class
  Table sites{};            // by op and site
  std::vector<Rank> by_rank{};
  Network network{};
  std::string unseen{};  // why some calls are missing; empty if none is known to be

  // The calls of all classes, by op, class, site and callers.
  Table stacks{};
  // The op, site and callers that have made each of the heaviest communicators.
  std::map<std::string, Key> origins{};
  // The bytes of point-to-point and one-sided calls, from one run of ranks_per_cell() ranks to
  // another. Each is named by its first rank.
  std::map<std::pair<int, int>, std::uint64_t> traffic{};
  JobInfo job{};

  // Whether the time outside the counted calls is the program's own.
  bool has_all_mpi_time() const { return !job.mpi.empty(); }
  // The least power of two that cuts the job into at most 64 runs.
  int ranks_per_cell() const {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>((ranks - 1) / 64 + 1)));
  }

  bool operator==(const Report&) const = default;
};

// This process's figures so far. Empty unless its settings ask for a profile. Thread-safe.
std::optional<Report> current();

// A job's profile file, or else the parts that its ranks saved before it was cut short. Throws a
// std::runtime_error that names the file and the fault.
Report read(const std::filesystem::path& path);

}  // namespace copse::profile
