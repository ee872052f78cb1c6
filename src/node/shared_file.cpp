#include "node/shared_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string>

namespace copse::node {
namespace {

std::string file_name(std::uint64_t nonce) { return fmt::format("copse-{:016x}", nonce); }

void set_length(const Descriptor& file, std::size_t bytes) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {  // or SIGXFSZ would kill us
    fail(Fault::resource, "the file size limit (ulimit -f) is below the {} bytes of shared memory",
         bytes);
  }
  if (ftruncate(file.number(), static_cast<off_t>(bytes)) != 0)
    fail_with_errno("cannot create shared memory");
}

Descriptor create_file(std::uint64_t nonce, std::size_t bytes) {
  Descriptor file(memfd_create(file_name(nonce).c_str(), MFD_CLOEXEC));
  if (!file.is_open() || fchmod(file.number(), S_IRUSR | S_IWUSR) != 0)
    fail_with_errno("cannot create shared memory");
  set_length(file, bytes);
  return file;
}

Descriptor open_file(int rank, const FileOwner& owner, const SharedFile::Address& address) try {
  Descriptor file = owner.open(static_cast<int>(address.descriptor), O_RDWR);
  std::error_code unreadable;
  const std::string target = std::filesystem::read_symlink(file.path(), unreadable);
  if (target.find(file_name(address.nonce)) == std::string::npos)
    fail(Fault::resource, "another file has taken its place");
  return file;
} catch (const Error& cause) {
  fail(Fault::resource, "cannot see the shared memory of rank {}: {}", rank, cause.what());
}

}  // namespace

SharedFile::SharedFile(std::size_t bytes, std::size_t reserved_bytes, std::uint64_t nonce)
    : file_(create_file(nonce, bytes)) {
  if (!reserve(0, reserved_bytes)) fail_with_errno("cannot reserve shared memory");
  address_ = {file_.number(), nonce, bytes};
}

Mapping SharedFile::map(int rank, const FileOwner& owner, const Address& address) {
  return Mapping(address.bytes, open_file(rank, owner, address));
}

void SharedFile::resize(std::size_t bytes) {
  set_length(file_, bytes);
  address_.bytes = bytes;
}

void SharedFile::discard(std::size_t offset_bytes, std::size_t bytes) const {
  fallocate(file_.number(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(offset_bytes), static_cast<off_t>(bytes));
}

void* SharedFile::copy_privately(std::size_t offset_bytes, std::size_t bytes) const {
  void* const copy =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (copy == MAP_FAILED) return nullptr;
  const auto first = static_cast<off_t>(offset_bytes);
  const auto end = static_cast<off_t>(offset_bytes + bytes);
  for (off_t at = first; (at = lseek(file_.number(), at, SEEK_DATA)) >= 0 && at < end;) {
    const off_t hole = std::min(lseek(file_.number(), at, SEEK_HOLE), end);
    const ssize_t moved = pread(file_.number(), static_cast<std::byte*>(copy) + (at - first),
                                static_cast<std::size_t>(hole - at), at);
    if (moved <= 0) {
      munmap(copy, bytes);
      return nullptr;
    }
    at += moved;
  }
  return copy;
}

bool SharedFile::reserve(std::size_t offset_bytes, std::size_t bytes) const {
  while (bytes > 0 && fallocate(file_.number(), 0, static_cast<off_t>(offset_bytes),
                                static_cast<off_t>(bytes)) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace copse::node
