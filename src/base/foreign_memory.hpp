#pragma once

#include <sys/types.h>

#include <cstddef>

namespace copse {

// Copies from another process's memory, through the kernel. False if that refuses, as a container
// may at any time, and then any part of `to` may have been written.
bool read_foreign(pid_t process, const void* from, void* to, std::size_t bytes);

}  // namespace copse
