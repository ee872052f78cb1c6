// Where in the program a call comes from. Return addresses within copse and the MPI's language
// bindings are passed over. Unwinding takes microseconds, so it is done once for each address.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace copse::pmpi {

class CallSites {
 public:
  // A return address. Thread-safe.
  [[gnu::always_inline]] static const void* of_this_call() {
    // x86-64 and AArch64 keep the return address just above the frame pointer.
    const Slot* const slot = static_cast<const Slot*>(__builtin_frame_address(0)) + 1;
    return known_[place_of(*slot)].load(std::memory_order_relaxed) == entry(*slot, 0)
               ? *slot
               : follow(slot);
  }

 private:
  using Slot = const void*;  // on the stack

  static constexpr int place_bits = 12;
  static constexpr int hop_bits = 8;

  static std::size_t place_of(Slot address) {
    return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> (64 - place_bits);
  }
  // The hop is the number of slots to the next return address, or 0 for one of the program's.
  static std::uint64_t entry(Slot address, std::uint64_t hop) {
    return reinterpret_cast<std::uintptr_t>(address) << hop_bits | hop;
  }

  static std::atomic<std::uint64_t>& find(Slot address);
  static Slot follow(const Slot* first);
  static Slot learn(const Slot* first);

  // Open addressing. Each entry stands alone, so they order nothing.
  static inline std::array<std::atomic<std::uint64_t>, 1 << place_bits> known_{};
};

}  // namespace copse::pmpi
