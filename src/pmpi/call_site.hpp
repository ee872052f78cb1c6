// Where in the program a call comes from. Return addresses within copse and the MPI's language
// bindings are passed over. Unwinding takes microseconds, so it is done once for each address, and
// what it finds is kept as a *hop*: the number of stack slots from there to the next return
// address.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace copse::pmpi {

// Thread-safe.
class CallSites {
 public:
  // From now on a site has up to so many frames, and may be a line of Python.
  static void set_depth(int depth) { depth_.store(depth, std::memory_order_relaxed); }

  // See profile/stacks.hpp. Until there is a depth it is one return address.
  [[gnu::always_inline]] static const void* of_this_call() {
    // x86-64 and AArch64 keep the return address just above the frame pointer.
    const Slot* const slot = static_cast<const Slot*>(__builtin_frame_address(0)) + 1;
    const Frame frame{known_[place_of(*slot)].load(std::memory_order_relaxed)};
    const bool is_whole = depth_.load(std::memory_order_relaxed) == 0 && frame.is_of(*slot) &&
                          frame.kind() == Kind::program;
    return is_whole ? *slot : follow(slot);
  }

 private:
  using Slot = const void*;  // on the stack

  enum class Kind : std::uint8_t { program, wrapper, python_binding, outermost };

  // What is known of a return address, in one word.
  struct Frame {
    static constexpr int hop_bits = 12;
    static constexpr int most_changes = 3;

    static Frame of(Slot address, Kind kind, int changes, std::uint64_t hop) {
      const std::uint64_t high =
          reinterpret_cast<std::uintptr_t>(address) << 2 | static_cast<int>(kind);
      return {(high << 2 | changes) << hop_bits | hop};
    }

    bool is_of(Slot address) const {
      return word != 0 && (word ^ of(address, {}, 0, 0).word) >> (hop_bits + 4) == 0;
    }
    Kind kind() const { return static_cast<Kind>(word >> (hop_bits + 2) & 3); }
    int changes() const { return static_cast<int>(word >> hop_bits & 3); }  // of its hop
    std::uint64_t hop() const { return word % (1 << hop_bits); }            // 0: there is no way on

    std::uint64_t word;
  };
  struct Walk;

  static constexpr int place_bits = 14;

  static std::size_t place_of(Slot address) {
    return reinterpret_cast<std::uintptr_t>(address) * 0x9e3779b97f4a7c15 >> (64 - place_bits);
  }

  static std::atomic<std::uint64_t>& find(Slot address);
  static Kind kind_of(Slot address);
  static bool walk(const Slot* slot, Walk& found);
  static void learn(const Slot* slot, int depth);
  static const void* follow(const Slot* first);

  static inline std::atomic<int> depth_{0};  // orders nothing
  // Open addressing. Each entry stands alone, so they order nothing.
  static inline std::array<std::atomic<std::uint64_t>, 1 << place_bits> known_{};
};

}  // namespace copse::pmpi
