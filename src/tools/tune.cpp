#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.hpp"
#include "tools/commands.hpp"
#include "tuning/plan.hpp"

namespace copse::tools {
namespace {

namespace fs = std::filesystem;

// To be tried in turn: those installed with the launcher that has started this process, and then
// whichever the system finds.
std::vector<std::string> likely_mpi_libraries() {
  std::vector<std::string> names{"libmpich.so.12", "libmpi.so.12", "libmpi.so.0", "libmpi.so.40"};
  if (std::getenv("OMPI_COMM_WORLD_SIZE") != nullptr) names = {names.back()};
  std::error_code unknown;
  const fs::path launcher = fs::read_symlink(fmt::format("/proc/{}/exe", getppid()), unknown);
  std::vector<std::string> libraries;
  for (const char* const folder : {"lib", "lib64", "lib/release"}) {
    for (const std::string& name : names) {
      const fs::path path = launcher.parent_path().parent_path() / folder / name;
      if (path.is_absolute() && fs::exists(path, unknown)) libraries.push_back(path);
    }
  }
  libraries.insert(libraries.end(), names.begin(), names.end());
  return libraries;
}

std::vector<std::string_view> ops_to_tune(const std::vector<std::string>& given, bool has_profile) {
  std::vector<std::string_view> tunable;
  for (const OpTraits& op : all_ops) {
    if (tuning::is_tunable(op.op, has_profile)) tunable.push_back(op.name);
  }
  std::vector<std::string_view> chosen;
  for (const std::string& text : given) {
    const Op op = parse_op(text);
    if (!tuning::is_tunable(op, has_profile)) {
      fail(Fault::setting, "{} cannot be tuned{}. Choices: {}", name(op),
           tuning::is_tunable(op, true) ? " without a profile's lengths: give one with --from"
                                        : ", because it has only one algorithm",
           fmt::join(tunable, ", "));
    }
    if (std::ranges::count(chosen, name(op)) == 0) chosen.push_back(name(op));
  }
  return given.empty() ? tunable : chosen;
}

}  // namespace

void tune(const TuneOptions& options) {
  if (parse_bytes(options.most_bytes) < 2 * sizeof(double))
    fail(Fault::setting, "--max-bytes must be at least {}", 2 * sizeof(double));
  std::vector<std::string> command{
      library_path("copse-tuner"),
      options.mpi.empty() ? fmt::format("{}", fmt::join(likely_mpi_libraries(), ":")) : options.mpi,
      options.output,
      std::to_string(options.seconds),
      options.most_bytes,
      options.profile};
  for (const std::string_view op : ops_to_tune(options.ops, !options.profile.empty()))
    command.emplace_back(op);
  become(command);
  fail_with_errno(fmt::format("cannot run {}", command.front()));
}

}  // namespace copse::tools
