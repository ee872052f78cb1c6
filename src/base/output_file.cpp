#include "base/output_file.hpp"

#include <unistd.h>

#include <fstream>

#include "base/error.hpp"

namespace copse {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path) : path_(fs::absolute(path)) {
  if (fs::is_directory(path_)) fail(Fault::setting, "it is a directory. Name a file");
  const fs::path needed = is_special() && fs::exists(path_) ? path_ : path_.parent_path() / ".";
  if (access(needed.c_str(), W_OK) != 0) {
    fail_with_errno(fmt::format("cannot write to {}", needed.lexically_normal().string()));
  }
}

// A link, a pipe or a device such as /dev/stdout must be written through, not replaced.
bool OutputFile::is_special() const {
  const fs::file_status status = fs::symlink_status(path_);
  return fs::exists(status) && !fs::is_regular_file(status);
}

void OutputFile::write(std::string_view text) const {
  const fs::path draft =
      is_special() ? path_ : fs::path(fmt::format("{}.{}.tmp", path_.string(), getpid()));
  // What the program has written to a redirected standard stream must stay.
  std::error_code ignored;
  const bool is_shared = fs::equivalent(draft, "/dev/stdout", ignored) ||
                         fs::equivalent(draft, "/dev/stderr", ignored);
  std::ofstream stream(draft, is_shared ? std::ios::app : std::ios::out);
  stream << text;
  stream.close();
  if (stream && (draft == path_ || std::rename(draft.c_str(), path_.c_str()) == 0)) return;
  const int cause = errno;
  if (draft != path_) unlink(draft.c_str());
  errno = cause;
  fail_with_errno(fmt::format("cannot write to {}", path_.string()));
}

}  // namespace copse
