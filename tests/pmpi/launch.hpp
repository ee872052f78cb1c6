#pragma once

#include <nlohmann/json.hpp>

#include <map>
#include <string>

#include "support/shell.hpp"

namespace copse::test {

inline const std::string with_yield = "LD_PRELOAD=$YIELD ";

// The name that CMakeLists.txt gives to the MPI under test.
inline bool is_on(std::string_view mpi) {
  const char* const name = std::getenv("MPI");
  return name != nullptr && name == mpi;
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
// assignments. Only the status counts, because launchers garble the ranks' output.
inline Calls launch(int ranks, const std::string& settings, const std::string& cases) {
  const Folder folder;
  const Outcome outcome = shell(fmt::format("{} EXPECTED_CASES={} COPSE_PROFILE=run.json $MPIEXEC "
                                            "-n {} copse run mpi_cases -tc=\"{}\"",
                                            settings, 1 + occurrences(cases, ","), ranks, cases),
                                folder);
  INFO(ranks, " ranks, ", settings, ": ", cases, "\n", outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  return read_calls(folder.path("run.json"));
}

// The same, where copse must have run every call.
inline Calls launch_ours(int ranks, const std::string& settings, const std::string& cases) {
  Calls calls = launch(ranks, settings, cases);
  CHECK_FALSE(calls.empty());
  for (const auto& [row, count] : calls) CHECK_FALSE(row == Has{" mpi"});
  return calls;
}

}  // namespace copse::test
