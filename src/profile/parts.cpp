#include "profile/parts.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <future>
#include <sstream>
#include <thread>

#include "base/error.hpp"
#include "profile/file.hpp"
#include "profile/report.hpp"

namespace copse::profile {
namespace {

namespace fs = std::filesystem;

fs::path folder_of(const fs::path& profile_path) { return profile_path.string() + ".parts"; }

// The job in a part's file name, even if the part was being written when its rank was killed. Empty
// for any other file.
std::optional<std::uint64_t> job_of(const fs::path& part) {
  const std::string name = part.filename();
  const char* const end = name.data() + name.size();
  std::uint64_t job = 0;
  unsigned rank = 0;
  const auto first = std::from_chars(name.data(), end, job);
  if (first.ec != std::errc() || *first.ptr != '-') return {};
  const auto second = std::from_chars(first.ptr + 1, end, rank);
  if (second.ec != std::errc() || !std::string_view(second.ptr).starts_with(".json")) return {};
  return job;
}

std::vector<fs::path> latest_parts(const fs::path& folder) {
  std::map<std::uint64_t, std::vector<fs::path>> jobs;
  std::error_code absent;
  for (const fs::path& part : fs::directory_iterator(folder, absent)) {
    if (const auto job = job_of(part); job && part.extension() == ".json")
      jobs[*job].push_back(part);
  }
  return jobs.empty() ? std::vector<fs::path>() : jobs.rbegin()->second;
}

Report read_file(const fs::path& path) {
  const std::ifstream file(path);
  if (!file) fail_with_errno(fmt::format("cannot read {}", path.string()));
  std::ostringstream text;
  text << file.rdbuf();
  try {
    return from_json(text.view());
  } catch (const Error& cause) {
    fail(cause.fault(), "cannot read {}: {}", path.string(), cause.what());
  }
}

// A large job has many parts, so each of a few threads reads a share.
Report read_parts(const std::vector<fs::path>& parts) {
  const std::size_t threads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::vector<std::future<Report>> shares(threads);
  for (std::size_t first = 0; first < threads; ++first) {
    shares[first] = std::async([&, first] {
      Report share;
      for (std::size_t i = first; i < parts.size(); i += threads) merge(share, read_file(parts[i]));
      return share;
    });
  }
  Report report;
  for (std::future<Report>& share : shares) merge(report, share.get());
  finish(report);
  return report;
}

}  // namespace

Part::Part(const fs::path& profile_path, std::uint64_t job, int rank)
    : path_(folder_of(fs::absolute(profile_path)) / fmt::format("{}-{}.json", job, rank)),
      rank_(rank) {}

void Part::save(const Report& report) {
  const fs::path folder = path_.parent_path();
  std::error_code error;
  fs::create_directory(folder, error);
  if (error) fail(Fault::resource, "cannot write to {}: {}", folder.string(), error.message());
  if (!file_) file_.emplace(path_);
  file_->write(to_json(report));
}

void Part::remove() const {
  std::error_code gone;
  fs::remove(path_, gone);
  if (rank_ == 0) {
    for (const fs::path& part : fs::directory_iterator(path_.parent_path(), gone)) {
      if (job_of(part)) fs::remove(part, gone);
    }
  }
  fs::remove(path_.parent_path(), gone);  // only if it is empty
}

Report read(const fs::path& path) {
  std::error_code absent;
  const bool is_folder = fs::is_directory(path, absent);
  const std::vector<fs::path> parts = latest_parts(is_folder ? path : folder_of(path));
  if (is_folder && parts.empty())
    fail(Fault::setting, "cannot read {}: it is a folder with no part of a profile", path.string());
  const bool has_newer_parts =
      !parts.empty() && (is_folder || fs::last_write_time(parts.front(), absent) >=
                                          fs::last_write_time(path, absent));
  return has_newer_parts ? read_parts(parts) : read_file(path);
}

}  // namespace copse::profile
