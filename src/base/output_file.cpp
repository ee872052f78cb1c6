#include "base/output_file.hpp"

#include <unistd.h>

#include <fstream>

#include "base/error.hpp"

namespace copse {

namespace fs = std::filesystem;

OutputFile::OutputFile(const fs::path& path) : path_(fs::absolute(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status)) fail(Fault::setting, "it is a directory. Name a file");
  if (!fs::status_known(status))
    fail(Fault::setting, "cannot write to {}: {}", path_.string(), error.message());
  const bool is_through = is_special() && fs::exists(status);
  const bool can_write = is_through
                             ? access(path_.c_str(), W_OK) == 0
                             : std::ofstream(draft_path()) && unlink(draft_path().c_str()) == 0;
  if (can_write) return;
  const fs::path needed = is_through ? path_ : path_.parent_path() / ".";
  fail_with_errno(fmt::format("cannot write to {}", needed.lexically_normal().string()));
}

fs::path OutputFile::draft_path() const {
  return path_.parent_path() /
         fmt::format("{}.{}.tmp", path_.filename().string().substr(0, 200), getpid());
}

// A link, a pipe or a device such as /dev/stdout must be written through, not replaced.
bool OutputFile::is_special() const {
  const fs::file_status status = fs::symlink_status(path_);
  return fs::exists(status) && !fs::is_regular_file(status);
}

void OutputFile::write(std::string_view text) const {
  const fs::path draft = is_special() ? path_ : draft_path();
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
