#pragma once

#include <cstddef>
#include <functional>
#include <span>

namespace copse {

// How the ranks of a job reach each other before copse can: an allgather that someone else runs.
// At most one is under way at a time, and only while copse starts or finishes.
struct Bootstrap {
  int rank = 0;
  int ranks = 1;
  // Starts to gather every rank's `mine`, all of one length, into `all`. Returns a handle.
  std::function<void*(std::span<const std::byte> mine, std::span<std::byte> all)> start_allgather;
  // True once it is finished.
  std::function<bool(void* handle)> test_allgather;
  std::function<void(void* handle)> free_allgather;
  // Optional. The program's threads call it while they wait, so that the host runtime can keep its
  // own traffic moving. It must not throw.
  std::function<void()> idle;
};

}  // namespace copse
