// Copies from other processes' memory, through the kernel.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>

namespace copse {

// In another PID namespace, a process's number may be that of a different one. So it is also known
// by a random word in its memory, which each read checks.
struct ForeignProcess {
  // `nonce` stays where it is for as long as others read this process.
  static ForeignProcess here(const std::uint64_t& nonce);

  // False if the kernel refuses, as it may at any time in a container. Any part of `to` may then
  // have been written.
  bool read(const void* from, void* to, std::size_t bytes) const;

  pid_t number = 0;  // 0 if it is not to be read
  const std::uint64_t* nonce_address = nullptr;
  std::uint64_t nonce = 0;
};

// Whether such a read is faster on this machine than two copies through shared memory. It measures
// for about 0.1 ms.
bool is_kernel_copy_fast();

}  // namespace copse
