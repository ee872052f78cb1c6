// Running programs/patient.cpp, and reading what copse has made of it.
#pragma once

#include "pmpi/launch.hpp"

namespace copse::test {

inline Outcome examine(const std::string& ailment, const std::string& settings,
                       const Folder& folder = Folder(), int ranks = 4) {
  return shell(
      fmt::format("{}{} $MPIEXEC -n {} copse run patient {}", with_yield, settings, ranks, ailment),
      folder);
}

// The line that has this mark, as "patient.cpp:41".
inline std::string site(const std::string& mark, const std::string& file = "patient.cpp") {
  const std::string source =
      read_file(std::filesystem::path(__FILE__).parent_path() / "programs" / file);
  const std::size_t at = source.find("// site: " + mark + '\n');
  REQUIRE(at != std::string::npos);
  return fmt::format("{}:{}", file, 1 + occurrences(source.substr(0, at), "\n"));
}

inline nlohmann::json read_json(const std::string& path) {
  return nlohmann::json::parse(read_file(path));
}

// The only row of a table that has this operation.
inline nlohmann::json row_of(const nlohmann::json& table, const std::string& op) {
  const auto is_it = [&](const nlohmann::json& row) { return row["op"] == op; };
  REQUIRE(std::ranges::count_if(table, is_it) == 1);
  return *std::ranges::find_if(table, is_it);
}

// Of all such rows.
inline double sum_of(const nlohmann::json& table, const std::string& op, const char* field) {
  double sum = 0;
  for (const auto& row : table) sum += row["op"] == op ? row[field].get<double>() : 0;
  return sum;
}

// The findings' lines are wrapped.
inline std::string unwrapped(std::string text) {
  for (std::size_t at = 0; (at = text.find("\n    ")) != std::string::npos;)
    text.replace(at, 5, " ");
  return text;
}

// For times by the shared clock, which only rounding can change.
inline doctest::Approx exactly(double seconds) { return doctest::Approx(seconds).epsilon(1e-6); }

// After `patient late`, with its profile in run.json.
inline void check_late_rank_is_named(const Outcome& job, const Folder& folder) {
  INFO(job.err);
  REQUIRE(job.status == 0);
  CHECK(unwrapped(job.err) == Has{"Late: rank 2 on "});
  CHECK(unwrapped(job.err) == Has{"for allreduce at sums_after (" + site("sums") + ")"});
  CHECK(occurrences(job.err, "Late:") == 1);
  const nlohmann::json row = row_of(read_json(folder.path("run.json"))["collectives"], "allreduce");
  CHECK(row["calls"] == 800);
  CHECK(row["late_rank"] == 2);
  CHECK(row["wait_seconds"].get<double>() == exactly(3 * 200));
}

// No rank leaves a sum before the late one has come, and the others have come before that. The
// slack is for the error in aligning the clocks of different machines.
inline void check_trace_of_late_rank(const std::string& path, double slack_microseconds) {
  std::map<int, std::vector<nlohmann::json>> sums;
  const nlohmann::json trace = read_json(path);
  for (const auto& event : trace["traceEvents"]) {
    if (event["ph"] == "X") sums[event["pid"]].push_back(event);
  }
  for (const int rank : {0, 1, 2, 3}) REQUIRE(sums[rank].size() == 200);
  CHECK(sums[3][0]["name"] == "allreduce");
  CHECK(sums[3][0]["args"]["site"] == "sums_after (" + site("sums") + ")");
  for (int i = 0; i < 200; ++i) {
    const double came = sums[2][i]["ts"];
    const double began = sums[0][i]["ts"];
    CHECK(began + sums[0][i]["dur"].get<double>() > came - slack_microseconds);
    CHECK(began < came);
  }
}

}  // namespace copse::test
