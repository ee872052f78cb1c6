#include <fmt/core.h>

#include "base/error.hpp"
#include "base/output_file.hpp"
#include "profile/summary.hpp"
#include "reporting/comparison.hpp"
#include "reporting/csv.hpp"
#include "reporting/page.hpp"
#include "tools/commands.hpp"

namespace copse::tools {
namespace {

namespace fs = std::filesystem;

// A slip such as `--html a.json b.json` must not cost a profile.
void write(const fs::path& path, const fs::path& profile_path, const std::string& text) {
  std::error_code absent;
  if (path.extension() == ".json" || fs::canonical(path, absent).extension() == ".json" ||
      fs::equivalent(path, profile_path, absent)) {
    fail(Fault::setting, "{} looks like a profile, so it is not overwritten. Name another file",
         path.string());
  }
  OutputFile(path).write(text);
}

}  // namespace

void report(ReportOptions options) {
  // In `--csv run.json`, the profile has been taken for the option's own value.
  if (options.profiles.empty() && options.csv_path && !options.csv_path->empty())
    options.profiles = {std::exchange(*options.csv_path, "")};
  if (options.profiles.empty())
    fail(Fault::setting, "name a profile, as in: copse report run.json");
  if (options.profiles.size() == 2) {
    if (options.html_path || options.csv_path)
      fail(Fault::setting, "--html and --csv take one profile, not two");
    const auto run = [](const std::string& path) {
      return reporting::Run{path, profile::read(path)};
    };
    const reporting::Run first = run(options.profiles.front());
    return fmt::print("{}\n", compare(first, run(options.profiles.back())));
  }

  const fs::path path = options.profiles.front();
  const profile::Report report = profile::read(path);
  if (options.html_path)
    write(*options.html_path, path, reporting::to_page(report, path.stem().string()));
  if (options.csv_path) {
    const std::string text = reporting::to_csv(report, options.table);
    if (options.csv_path->empty() || *options.csv_path == "-") return fmt::print("{}", text);
    write(*options.csv_path, path, text);
  }
  if (!options.html_path && !options.csv_path) fmt::print("{}\n", summarise(report));
}

}  // namespace copse::tools
