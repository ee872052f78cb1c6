#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "tools/commands.hpp"
#include "tools/open_mpi.hpp"

namespace copse::tools {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void add_preload() {
  const std::string preload = library_path(preload_name);
  if (!fs::exists(preload)) fail(Fault::resource, "{} is missing. Build copse again", preload);
  if (preload.find_first_of(" :") != std::string::npos) {
    fail(Fault::resource, "LD_PRELOAD cannot hold a path with a blank or a colon. Move {}",
         preload);
  }
  const std::string others = variable("LD_PRELOAD");
  if (std::ranges::count(split(others, ':'), preload) > 0) return;
  setenv("LD_PRELOAD", (others.empty() ? preload : preload + ':' + others).c_str(), 1);
}

}  // namespace

void become(std::vector<std::string> command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
}

int become_or_explain(const std::vector<std::string>& command, bool is_speaker) {
  become(command);
  const int cause = errno;
  const bool needs_dot = cause == ENOENT && command.front().find('/') == std::string::npos &&
                         fs::exists(command.front());
  if (is_speaker) {
    notice(fmt::format("cannot run {}: {}{}", command.front(),
                       std::generic_category().message(cause),
                       needs_dot ? fmt::format(". Did you mean ./{}?", command.front()) : ""));
  }
  return cause == ENOENT ? 127 : 126;
}

int run(std::vector<std::string> command) {
  add_preload();
  std::vector<std::string> variables{"LD_PRELOAD"};
  for (const auto& [name, value] : copse_environment()) variables.push_back(name);
  export_through_open_mpi(command, variables);
  return become_or_explain(command);
}

}  // namespace copse::tools
