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

  // A reader sees the old file or the new one, never a part, and a failure leaves the old one. A
  // symbolic link stays. A device, a pipe or a standard stream is appended to.
  void write(std::string_view text) const;

 private:
  std::filesystem::path draft_path() const;
  // If it returns false, errno says why.
  bool replace(std::string_view text) const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // the file that is replaced, or empty
};

}  // namespace copse
