#pragma once

#include <cstddef>
#include <span>

#include "base/immovable.hpp"

namespace copse::test {

// Reports each instruction of this process that touches some memory. The pages are protected, and
// after a fault the instruction runs alone under x86's trap flag. One watch at a time.
class LineWatch : Immovable {
 public:
  // Hears the number of the cache line. It runs in a signal handler.
  using Listener = void (*)(std::size_t line);

  LineWatch(std::span<std::byte> memory, Listener listener);
  ~LineWatch();

  // Whole pages.
  static void ignore(std::span<std::byte> part);
  static void resume(std::span<std::byte> part);
};

}  // namespace copse::test
