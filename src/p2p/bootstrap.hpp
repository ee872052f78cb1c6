#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <type_traits>
#include <vector>

namespace copse::p2p {

// How the ranks of a job reach each other before copse can: an allgather that someone else runs.
// At most one is under way at a time.
struct Bootstrap {
  int rank = 0;
  int ranks = 1;
  // Starts to gather every rank's `mine`, all of one length, into `all`. Returns a handle.
  std::function<void*(std::span<const std::byte> mine, std::span<std::byte> all)> start_allgather;
  std::function<bool(void* handle)> test_allgather;
  std::function<void(void* handle)> free_allgather;
  // Optional. Every wait calls it, so that the host runtime can keep its own traffic moving.
  std::function<void()> idle;

  // Runs a whole allgather, and calls `meanwhile`, if set, for as long as it waits.
  void exchange(std::span<const std::byte> mine, std::span<std::byte> all,
                const std::function<void()>& meanwhile = {}) const;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  std::vector<T> allgather(const T& mine, const std::function<void()>& meanwhile = {}) const {
    std::vector<T> all(ranks);
    exchange(std::as_bytes(std::span(&mine, 1)), std::as_writable_bytes(std::span(all)), meanwhile);
    return all;
  }

  // Runs a step that may fail on some ranks only. If it throws on any, then all ranks throw the
  // lowest one's Error, so that none is left waiting for the others.
  void together(const std::function<void()>& step) const;
};

}  // namespace copse::p2p
