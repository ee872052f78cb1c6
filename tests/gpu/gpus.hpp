// Tests that need a GPU, be it real or the emulator. Their ranks share the first one.
#pragma once

#include <sys/wait.h>

#include <iostream>

#include "gpu/device.hpp"
#include "support/ranks.hpp"

namespace copse::test {

// A child looks, because a process that has started CUDA cannot fork ranks that use it.
inline bool has_gpu() {
  static const bool is_there = [] {
    constexpr int absent = 77;
    std::cout.flush();
    const pid_t child = fork();
    if (child == 0) {
      try {
        _exit(gpu::module().device(0) != nullptr ? 0 : absent);
      } catch (const Error&) {
        _exit(0);  // the tests are to fail, and say why
      }
    }
    int status = 0;
    return waitpid(child, &status, 0) != child || !WIFEXITED(status) ||
           WEXITSTATUS(status) != absent;
  }();
  if (!is_there) std::cout << "skipped: there is no GPU\n";
  return is_there;
}

inline gpu::Device& first_gpu() { return *gpu::module().device(0); }

}  // namespace copse::test
