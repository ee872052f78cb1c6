// Owning types for the kernel's resources.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <string>
#include <utility>

#include "base/error.hpp"

namespace copse {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  // By which this process can open the file again, even if that has no name.
  std::string path() const { return fmt::format("/proc/self/fd/{}", number_); }

 private:
  int number_;
};

inline Descriptor open_path(const std::string& path, int access) {
  Descriptor file(open(path.c_str(), access | O_CLOEXEC));
  if (!file.is_open()) fail_with_errno(path);
  return file;
}

// A shared, writable mapping of a file or, without one, of fresh memory that survives fork.
class Mapping {
 public:
  Mapping() = default;
  explicit Mapping(std::size_t bytes, const Descriptor& file = Descriptor(),
                   std::size_t offset_bytes = 0)
      : address_(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_SHARED | (file.is_open() ? 0 : MAP_ANONYMOUS), file.number(),
                      static_cast<off_t>(offset_bytes))),
        bytes_(bytes) {
    if (address_ == MAP_FAILED) fail_with_errno("cannot map shared memory");
  }
  Mapping(Mapping&& other) noexcept
      : address_(std::exchange(other.address_, nullptr)), bytes_(other.bytes_) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(address_, other.address_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping() {
    if (address_ != nullptr) munmap(address_, bytes_);
  }

  std::byte* data() const { return static_cast<std::byte*>(address_); }

  void leave_out_of_core_dumps() const { madvise(address_, bytes_, MADV_DONTDUMP); }

  // Another mapping of the same file, which may be longer. It needs no descriptor, and so works
  // even if the file's owner has ended.
  Mapping again(std::size_t bytes) const {
    Mapping other;
    void* const address = mremap(address_, 0, bytes, MREMAP_MAYMOVE);
    if (address == MAP_FAILED) fail_with_errno("cannot map shared memory");
    other.address_ = address;
    other.bytes_ = bytes;
    return other;
  }

 private:
  void* address_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace copse
