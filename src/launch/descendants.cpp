#include "launch/descendants.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <string>

namespace copse::launch {
namespace {

bool is_own_child(const std::filesystem::path& process) {
  std::ifstream status(process / "status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("PPid:")) return std::stoi(line.substr(5)) == getpid();
  }
  return false;
}

// Not every kernel has /proc/self/task/*/children.
std::set<pid_t> own_children() {
  std::set<pid_t> children;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", unreadable)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") == std::string::npos && is_own_child(entry.path()))
      children.insert(std::stoi(name));
  }
  return children;
}

}  // namespace

Descendants::Descendants() : earlier_children_(own_children()) {}

// Each generation's orphans become this process's children.
void Descendants::kill_all() const {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  for (bool found = true; found;) {
    found = false;
    for (const pid_t child : own_children()) {
      if (!earlier_children_.contains(child) && kill(child, SIGKILL) == 0)
        found |= waitpid(child, nullptr, 0) == child;
    }
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace copse::launch
