#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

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

  // Room for `bytes`. What was there before is lost if it has to grow.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_bytes_) {
      release();
      memory_.reset(static_cast<std::byte*>(::operator new(bytes, alignment)));
      capacity_bytes_ = bytes;
    }
    return memory_.get();
  }

  void release() {
    memory_.reset();
    capacity_bytes_ = 0;
  }

  std::byte* data() const { return memory_.get(); }
  std::size_t capacity_bytes() const { return capacity_bytes_; }

 private:
  static constexpr std::align_val_t alignment{cache_line_bytes};
  struct Free {
    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<std::byte, Free> memory_;
  std::size_t capacity_bytes_ = 0;
};

}  // namespace copse
