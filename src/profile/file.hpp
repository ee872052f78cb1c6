#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "profile/report.hpp"

namespace copse::profile {

// Where the profile goes. The path is fixed at start-up, whatever directory the program moves to.
class File {
 public:
  // Throws now, and not after the run, if the file could not be written.
  explicit File(const std::filesystem::path& path);

  // A reader sees the old file or the new one, never a part.
  void write(std::string_view text) const;

 private:
  bool is_special() const;

  std::filesystem::path path_;
};

// Prints a job's profile and writes its file, or says why not.
void publish(const Report& report, const std::optional<File>& file);

}  // namespace copse::profile
