#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "base/output_file.hpp"
#include "copse/profile.hpp"

namespace copse::profile {

// Where one rank saves its own profile while the job runs: PATH.parts/JOB-RANK.json.
class Part {
 public:
  // `job` is the same on all ranks, and larger for a later job.
  Part(const std::filesystem::path& profile_path, std::uint64_t job, int rank);

  void save(const Report& report);

  // Call this once the job's whole profile is written. Rank 0 also removes earlier jobs' parts.
  void remove() const;

 private:
  std::filesystem::path path_;
  int rank_;
  std::optional<OutputFile> file_;  // kept, because opening one makes and removes a trial file
};

}  // namespace copse::profile
