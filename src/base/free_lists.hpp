#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <new>
#include <utility>

#include "copse/arithmetic.hpp"

namespace copse {

// Memory for the nodes of containers, which it keeps for reuse until it ends. Unlike the standard's
// pools it frees in constant time, however much is in use. For one thread at a time.
class FreeLists final : public std::pmr::memory_resource {
 private:
  struct Link {
    Link* next;
  };

  static constexpr std::size_t grain_bytes = alignof(std::max_align_t);
  static constexpr std::size_t largest_bytes = 256;

  static bool is_node(std::size_t bytes, std::size_t alignment) {
    return bytes > 0 && bytes <= largest_bytes && alignment <= grain_bytes;
  }

  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    if (!is_node(bytes, alignment)) return others_.allocate(bytes, alignment);
    const std::size_t grains = divide_up(bytes, grain_bytes);
    Link*& first = lists_[grains];
    if (first == nullptr) return nodes_.allocate(grains * grain_bytes, grain_bytes);
    return std::exchange(first, first->next);
  }

  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    if (!is_node(bytes, alignment)) return others_.deallocate(memory, bytes, alignment);
    Link*& first = lists_[divide_up(bytes, grain_bytes)];
    first = new (memory) Link{first};
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::array<Link*, largest_bytes / grain_bytes + 1> lists_{};
  std::pmr::monotonic_buffer_resource nodes_;
  // Up to the longest eager message.
  std::pmr::unsynchronized_pool_resource others_{{.largest_required_pool_block = 128 * kib}};
};

}  // namespace copse
