#pragma once

#include <filesystem>
#include <string_view>

namespace copse {

// A file that is written whole. Its path is fixed at the start, whatever directory the program
// moves to.
class OutputFile {
 public:
  // Throws now, and not after the run, if the file could not be written.
  explicit OutputFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }

  // A reader sees the old file or the new one, never a part.
  void write(std::string_view text) const;

 private:
  bool is_special() const;
  std::filesystem::path draft_path() const;

  std::filesystem::path path_;
};

}  // namespace copse
