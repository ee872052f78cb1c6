#pragma once

#include <cstddef>
#include <utility>

#include "base/pool.hpp"
#include "copse/arithmetic.hpp"

namespace copse {

// Uninitialised memory, aligned to a cache line, that grows on demand and is kept for reuse.
class Scratch {
 public:
  Scratch() = default;
  Scratch(Scratch&& other) noexcept { *this = std::move(other); }
  Scratch& operator=(Scratch&& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(capacity_bytes_, other.capacity_bytes_);
    return *this;
  }
  ~Scratch() { release(); }

  // Room for `bytes`. The contents are lost if it has to grow.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_bytes_) {
      release();
      memory_ = static_cast<std::byte*>(pool::allocate(bytes));
      capacity_bytes_ = bytes;
    }
    return memory_;
  }

  void release() {
    if (memory_ != nullptr) pool::deallocate(std::exchange(memory_, nullptr), capacity_bytes_);
    capacity_bytes_ = 0;
  }

  std::byte* data() const { return memory_; }
  std::size_t capacity_bytes() const { return capacity_bytes_; }

 private:
  std::byte* memory_ = nullptr;
  std::size_t capacity_bytes_ = 0;
};

}  // namespace copse
