#pragma once

#include <atomic>
#include <cstdint>

namespace copse::profile {

// A sum that other threads may read. Its accesses are relaxed, since no other data depends on it.
class Counter {
 public:
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }
  // Of one that counts nanoseconds.
  double seconds() const { return static_cast<double>(value()) / 1e9; }
  // add() is for one thread at a time. add_shared() is for any number of threads.
  void add(std::uint64_t more) { value_.store(value() + more, std::memory_order_relaxed); }
  void add_shared(std::uint64_t more) { value_.fetch_add(more, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_{0};
};

}  // namespace copse::profile
