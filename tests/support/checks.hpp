#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "base/immovable.hpp"

namespace copse::test {

// The message of the Error that `action` throws.
std::string error_of(auto action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

// A check of `text == Has{part}` shows both when it fails.
struct Has {
  std::string part;

  friend bool operator==(const std::string& text, const Has& has) {
    return text.find(has.part) != std::string::npos;
  }
  friend doctest::String toString(const Has& has) { return ("..." + has.part + "...").c_str(); }
};

inline int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

inline std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// A size from /proc/self/status, such as VmRSS.
inline long status_kib(const std::string& field) {
  const std::string status = read_file("/proc/self/status");
  return std::stol(status.substr(status.find(field + ':') + field.size() + 1));
}

// The cores that a thread may use, such as "0-1".
inline std::string cores_of(const std::filesystem::path& thread) {
  constexpr std::string_view field = "Cpus_allowed_list:\t";
  const std::string status = read_file(thread / "status");
  const std::size_t first = status.find(field) + field.size();
  return status.substr(first, status.find('\n', first) - first);
}

// The cores that each of copse's workers may use.
inline std::vector<std::string> workers_cores() {
  std::vector<std::string> cores;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    if (read_file(thread.path() / "comm") == "copse-worker\n") cores.push_back(cores_of(thread));
  }
  return cores;
}

// A fresh folder that is removed at the end of the test.
class Folder : Immovable {
 public:
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "copse-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string path(const std::string& name = "") const { return path_ / name; }

  std::string write(const std::string& name, std::string_view text) const {
    create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << text;
    return path(name);
  }

 private:
  std::filesystem::path path_;
};

}  // namespace copse::test
