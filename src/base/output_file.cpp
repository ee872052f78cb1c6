#include "base/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

#include "base/error.hpp"

namespace copse {
namespace {

namespace fs = std::filesystem;

// The file behind all symbolic links, which need not exist. Empty if it must not be replaced: a
// device, a pipe, or a file that is open already, as behind /dev/fd/3 or the standard output.
fs::path replaceable_file(fs::path path) {
  std::error_code absent;
  if (fs::is_other(path, absent) || fs::equivalent(path, "/dev/stdout", absent) ||
      fs::equivalent(path, "/dev/stderr", absent)) {
    return {};
  }
  for (; fs::is_symlink(path, absent); path = path.parent_path() / fs::read_symlink(path)) {
    if (fs::canonical(path.parent_path()).string().starts_with("/proc/")) return {};
  }
  return path;
}

// Beyond the limit of `ulimit -f`, a write would otherwise end the program with SIGXFSZ.
bool without_file_size_signal(auto write) {
  sigset_t signal{};
  sigset_t before{};
  sigemptyset(&signal);
  sigaddset(&signal, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signal, &before);
  const bool is_written = write();
  const int cause = errno;
  const timespec no_wait{};
  if (!is_written && cause == EFBIG) sigtimedwait(&signal, nullptr, &no_wait);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  errno = cause;
  return is_written;
}

// If it returns false, errno says why. Some file systems report a full disk only on closing.
bool write_text(const fs::path& path, const char* mode, std::string_view text) {
  return without_file_size_signal([&] {
    std::FILE* const file = std::fopen(path.c_str(), mode);
    if (file == nullptr) return false;
    const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size();
    return std::fclose(file) == 0 && is_whole;
  });
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(fs::absolute(path)) {
  std::error_code error;
  const fs::file_status status = fs::status(path_, error);
  if (fs::is_directory(status))
    fail(Fault::setting, "{} is a directory. Name a file", path_.string());
  if (!fs::status_known(status))
    fail(Fault::setting, "cannot write to {}: {}", path_.string(), error.message());
  if (fs::exists(status) && access(path_.c_str(), W_OK) != 0)
    fail_with_errno(fmt::format("cannot write to {}", path_.string()));
  target_ = replaceable_file(path_);
  if (target_.empty()) return;
  if (write_text(draft_path(), "we", "") && unlink(draft_path().c_str()) == 0) return;
  const fs::path folder = (target_.parent_path() / ".").lexically_normal();
  fail_with_errno(fmt::format("cannot write to {}", folder.string()));
}

fs::path OutputFile::draft_path() const {
  return target_.parent_path() /
         fmt::format("{}.{}.tmp", target_.filename().string().substr(0, 200), getpid());
}

bool OutputFile::replace(std::string_view text) const {
  const fs::path draft = draft_path();
  if (write_text(draft, "we", text)) {
    if (struct stat old{}; stat(target_.c_str(), &old) == 0)
      chmod(draft.c_str(), old.st_mode & ACCESSPERMS);
    if (std::rename(draft.c_str(), target_.c_str()) == 0) return true;
  }
  const int cause = errno;
  unlink(draft.c_str());
  errno = cause;
  return false;
}

void OutputFile::write(std::string_view text) const {
  if (target_.empty() ? write_text(path_, "ae", text) : replace(text)) return;
  fail_with_errno(fmt::format("cannot write to {}", path_.string()));
}

}  // namespace copse
