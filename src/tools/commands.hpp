// The subcommands of `copse`. Each reports a failure by throwing an Error.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "base/settings.hpp"

namespace copse::tools {

// A library that belongs to this very command, wherever the two have been moved to.
inline std::filesystem::path library_path(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / name;
}

// Prints their warnings.
inline Settings load_settings() {
  Settings settings = Settings::load();
  for (const std::string& warning : settings.warnings) notice(warning);
  return settings;
}

inline constexpr const char* preload_name = "libcopse-preload.so";

// Replaces this process. If it returns, errno says why.
void become(std::vector<std::string> command);

// The same, but it returns the shell's exit status, and says why if it `is_speaker`.
int become_or_explain(const std::vector<std::string>& command, bool is_speaker = true);

// Runs the ranks of a program that uses the C++ API, and returns the job's exit status.
int launch(int ranks, const std::vector<std::string>& command);

// Becomes `command`, with the preload. Returns the shell's exit status if that cannot be started.
int run(std::vector<std::string> command);

// The algorithms of one collective, or with an empty name of all.
void list(const std::string& op_name);

void info();

struct VerifyOptions {
  std::string op;  // empty: all
  std::string algorithm;
  int most_ranks = 0;
};

// Returns the exit status: 0 if all is proven.
int verify(const VerifyOptions& options);

struct ExplainOptions {
  std::string op;
  int ranks = 0;
  std::string bytes = "8";
  int ranks_per_node = 0;
  std::string topology;
  int root = 0;
  bool ordered = false;
  std::string latency;
  std::string bandwidth;
  std::string algorithm;
  bool tree = false;
  std::string svg_path;
};

void explain(const ExplainOptions& options);

struct ReportOptions {
  std::vector<std::string> profiles;  // one, or two to compare
  std::optional<std::string> html_path;
  std::optional<std::string> csv_path;  // empty: the standard output
  std::string table = "blocks";
};

void report(ReportOptions options);

struct TuneOptions {
  std::vector<std::string> ops;  // empty: all
  std::string profile;           // whose calls to tune; empty: all
  std::string output = "copse.conf";
  int seconds = 45;
  std::string most_bytes = "16M";
  std::string mpi;  // its library; empty: the launcher's
};

// Becomes the MPI program that tunes.
[[noreturn]] void tune(const TuneOptions& options);

}  // namespace copse::tools
