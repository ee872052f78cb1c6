// The subcommands of `copse`. Each reports a failure by throwing an Error.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace copse::tools {

// A library that belongs to this very command, wherever the two have been moved to.
inline std::filesystem::path library_path(const std::string& name) {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path() / "lib" / name;
}

inline constexpr const char* preload_name = "libcopse-preload.so";

// Becomes `command`, with the preload. Returns the shell's exit status if that cannot be started.
int run(std::vector<std::string> command);

// The algorithms of one collective, or with an empty name of all.
void list(const std::string& op_name);

void info();

}  // namespace copse::tools
