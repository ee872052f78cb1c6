#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "support/shell.hpp"
#include "support/skip.hpp"

namespace copse::test {

inline const std::string with_yield = "LD_PRELOAD=$YIELD ";
inline const std::string over_mpi = " COPSE_TRANSPORT=mpi ";

// The name that CMakeLists.txt gives to the MPI under test.
inline bool is_on(std::string_view mpi) {
  const char* const name = std::getenv("MPI");
  return name != nullptr && name == mpi;
}

inline bool is_on_open_mpi() { return is_on("openmpi") || is_on("openmpi4"); }

inline bool is_on_standard_abi() { return is_on("mpich5_abi") || is_on("intel_abi"); }

// Whether the MPI under test has persistent collectives and sessions.
inline bool is_on_mpi4() { return !is_on("openmpi4") && !is_on("mpich3"); }

// Those that the tests' Fortran programs are built for. If there are none, the test is skipped.
inline std::vector<std::string_view> fortran_bindings() {
  const char* const names = std::getenv("BINDINGS");
  if (names != nullptr && *names != '\0') return split(names, ' ');
  skip("this MPI has no Fortran bindings");
  return {};
}

// Calls, summed over ranks, by "op algorithm" or "op algorithm (reason)".
using Calls = std::map<std::string, long>;

inline Calls read_calls(const std::string& profile_path) {
  const auto profile = nlohmann::json::parse(read_file(profile_path));
  Calls calls;
  for (const auto& row : profile.at("collectives")) {
    const std::string reason = row.value("reason", "");
    calls[fmt::format("{} {}{}", row.value("op", ""), row.value("algorithm", ""),
                      reason.empty() ? "" : " (" + reason + ")")] += row.value("calls", 0L);
  }
  return calls;
}

// Runs cases of cases/ under copse, one for each pattern in a list. `settings` are the shell's
// assignments. The job runs twice, because a profile changes the path that a call takes: first
// without one, which is the default, and then with the one whose calls are returned.
// Only the status counts, because launchers garble the ranks' output.
inline Calls launch_twice(int ranks, const std::string& settings, const std::string& cases) {
  const auto run = [&](const std::string& profile, const Folder& folder) {
    const std::string command =
        fmt::format(R"({} {} EXPECTED_CASES={} $MPIEXEC -n {} copse run mpi_cases -tc="{}")",
                    profile, settings, 1 + occurrences(cases, ","), ranks, cases);
    const Outcome outcome = shell(command, folder);
    INFO(command, "\n", outcome.out, outcome.err);
    REQUIRE(outcome.status == 0);
  };
  run("unset COPSE_PROFILE;", Folder());
  const Folder folder;
  run("COPSE_PROFILE=run.json", folder);
  return read_calls(folder.path("run.json"));
}

inline Calls left_to_mpi(Calls calls) {
  std::erase_if(calls, [](const auto& row) { return !(row.first == Has{" mpi"}); });
  return calls;
}

// A job of several nodes then runs over the MPI's transport too, where copse must take the same
// calls.
inline Calls launch(int ranks, const std::string& settings, const std::string& cases) {
  const Calls calls = launch_twice(ranks, settings, cases);
  const bool has_nodes_of_one = settings == Has{"COPSE_TRANSPORT=ofi"};
  if (has_nodes_of_one || settings == Has{"COPSE_RANKS_PER_NODE"}) {
    const std::string again =
        settings + over_mpi + (has_nodes_of_one ? "COPSE_RANKS_PER_NODE=1" : "");
    CHECK(left_to_mpi(launch_twice(ranks, again, cases)) == left_to_mpi(calls));
  }
  return calls;
}

// The same, where copse must have run every call.
inline Calls launch_ours(int ranks, const std::string& settings, const std::string& cases) {
  Calls calls = launch(ranks, settings, cases);
  CHECK_FALSE(calls.empty());
  for (const auto& [row, count] : calls) CHECK_FALSE(row == Has{" mpi"});
  return calls;
}

}  // namespace copse::test
