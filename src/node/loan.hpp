#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "datav/view.hpp"
#include "node/arena.hpp"

namespace copse::node {

// Tells the other ranks of a node where some of this rank's bytes lie, so that they copy them once
// instead of twice. They read them in place if they are in the arena, and through the kernel
// otherwise. The lender keeps the bytes unchanged until its readers have said that they are done.
class Loan {
 public:
  // A lender must wait for its readers, which the copy of fewer bytes would not make up for. Nor
  // would it for a system call (bench/sweep, with --alloc-mem and with COPSE_SINGLE_COPY=1).
  static constexpr std::size_t least_bytes = 16 * kib;
  static constexpr std::size_t least_bytes_by_kernel = 32 * kib;

  Loan() = default;
  // If the bytes have gaps, no rank can read them.
  Loan(const Arena& arena, const datav::View& bytes);

  bool is_in_arena() const { return arena_offset_bytes_ != 0; }
  std::uint64_t arena_offset_bytes() const { return arena_offset_bytes_; }

  // Fills `into` from an offset of the loan on. The lender is at `place` in the arena. False if
  // that is not possible, or if the kernel refuses. Any part of `into` may then have been written.
  bool read(Arena& arena, int place, std::size_t offset_bytes, const datav::View& into) const;

 private:
  const std::byte* data_ = nullptr;
  std::uint64_t arena_offset_bytes_ = 0;
  ForeignProcess process_;
};

// A lender that fails gives the program its buffers back without waiting for the readers. It first
// raises this flag, which they check after each read. It lives in shared memory, as zero bytes.
class Recall {
 public:
  // As in a sequence lock: a reader that has seen a later write to the bytes also sees the flag.
  void raise() {
    is_raised_.store(true, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }
  bool is_raised() const {
    std::atomic_thread_fence(std::memory_order_acquire);
    return is_raised_.load(std::memory_order_relaxed);
  }
  void lower() { is_raised_.store(false, std::memory_order_relaxed); }

 private:
  std::atomic<bool> is_raised_{false};
};

}  // namespace copse::node
