#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/config_file.hpp"
#include "base/error.hpp"
#include "copse/op.hpp"

namespace copse {

using Environment = std::map<std::string, std::string>;

// This process's variables that begin with COPSE_.
Environment copse_environment();

// The variable that a program means by a name such as "bcast", "ofi-provider" or "COPSE_BCAST".
// Throws a setting fault if there is none.
std::string variable_named(std::string_view name);

// Something that all ranks must have alike, in a form that ignores how it was spelled.
struct SharedSetting {
  std::string name;
  std::string value;
};

// Where a program's buffers are.
enum class BufferKinds : std::uint8_t { unknown, host, host_or_cuda };

// What carries messages between nodes.
enum class TransportChoice : std::uint8_t { automatic, ofi, mpi };

// Whether a rank reads long data straight from another's buffer. It can do so in shared memory, and
// through the kernel anywhere else.
enum class SingleCopy : std::uint8_t { automatic, always, never };

// What the user asked for. The table in settings.cpp declares each variable and its default.
struct Settings {  // NOLINT(clang-analyzer-optin.performance.Padding): in order of topic
  // Reads the environment and the config file it names. Throws a setting fault.
  static Settings load(const Environment& environment = copse_environment());
  // As load, but a fault gives the defaults and `error`, which the ranks can then report together.
  static Settings try_load(const Environment& environment = copse_environment());

  // Whether copse must follow every call, even those that it leaves to the MPI.
  bool is_observing() const {
    return profiling || !trace_path.empty() || checking || asks_for_stalls;
  }
  bool asks_for_libfabric() const {
    return transport == TransportChoice::ofi || (transport == TransportChoice::automatic &&
                                                 !(ofi_provider.empty() && ofi_interface.empty()));
  }
  bool takes_gpu_buffers() const { return buffer_kinds == BufferKinds::host_or_cuda; }

  // The variables that the user has set, in the environment or in a config file.
  Environment given() const;

  PerOp<Assignment> rules;  // as typed: selection knows the algorithms, and parses them
  bool default_to_mpi = false;
  Assignment plugins;
  bool reproducible = false;
  bool cuts_user_vectors = false;
  std::optional<double> latency_seconds;
  std::optional<double> bytes_per_second;
  bool disabled = false;
  bool comparing = false;
  BufferKinds buffer_kinds = BufferKinds::unknown;
  bool profiling = false;
  std::string profile_path;
  int stack_depth = 0;
  std::string trace_path;
  int trace_calls = 0;  // of the whole job
  bool checking = false;
  Seconds stall_limit{};  // 0: none
  bool asks_for_stalls = false;
  bool aborts_on_stall = false;
  bool has_progress_thread = false;
  std::vector<int> progress_cores;
  TransportChoice transport = TransportChoice::automatic;
  SingleCopy single_copy = SingleCopy::automatic;
  int ranks_per_node = 0;  // 0: a machine is one node
  std::string topology;    // empty: each rank finds out where it runs
  std::string ofi_provider;
  std::string ofi_interface;
  bool ofi_register = false;
  std::chrono::seconds connect_limit{};
  std::chrono::seconds link_limit{};  // 0: none

  struct Entry {
    Assignment assignment;
    std::string help;
  };
  std::vector<Entry> entries;         // every variable, set or not
  std::vector<SharedSetting> shared;  // all but the rules
  std::vector<std::string> warnings;
  std::optional<Error> error;
};

// Throws `cause` again with the variable, its value and its origin in front.
[[noreturn]] void blame(const Assignment& assignment, const Error& cause);

}  // namespace copse
