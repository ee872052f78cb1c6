#include "pmpi/call_site.hpp"

#include <unwind.h>

#include <filesystem>
#include <vector>

#include "profile/sites.hpp"

namespace copse::pmpi {
namespace {

constexpr std::size_t most_frames = 16;
constexpr std::size_t most_probes = 8;

bool is_wrapper(const void* address) {
  const std::string module = std::filesystem::path(profile::locate(address).module).filename();
  return module.starts_with("libcopse") || module.starts_with("libmpi");
}

struct Frame {
  const void* return_address;
  const void* const* stack;  // the caller's stack pointer, below which that address is kept
};

std::vector<Frame> frames_above(const void* const* slot) {
  struct Walk {
    const void* const* slot;
    std::vector<Frame> frames{};
  } walk{slot};
  walk.frames.reserve(most_frames);
  const auto note = [](_Unwind_Context* context, void* state) {
    auto& [lowest, frames] = *static_cast<Walk*>(state);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const Frame frame{reinterpret_cast<const void*>(_Unwind_GetIP(context)),
                      reinterpret_cast<const void* const*>(_Unwind_GetCFA(context))};
    // NOLINTEND(performance-no-int-to-ptr)
    if (frame.stack > lowest) frames.push_back(frame);
    return frames.size() < most_frames ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(note, &walk);
  return walk.frames;
}

}  // namespace

// The entry that has the address, or else one that may be given to it.
std::atomic<std::uint64_t>& CallSites::find(Slot address) {
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    std::atomic<std::uint64_t>& place = known_[(place_of(address) + probe) % known_.size()];
    const std::uint64_t found = place.load(std::memory_order_relaxed);
    if (found == 0 || (found ^ entry(address, 0)) >> hop_bits == 0) return place;
  }
  return known_[place_of(address)];
}

// If a frame's size has changed, its hop leads to a word that is no known address.
[[gnu::no_sanitize_address]] CallSites::Slot CallSites::follow(const Slot* first) {
  for (const Slot* slot = first;;) {
    const std::uint64_t found = find(*slot).load(std::memory_order_relaxed);
    const std::uint64_t hop = found ^ entry(*slot, 0);
    if (found == 0 || hop >> hop_bits != 0) return learn(first);
    if (hop == 0) return *slot;
    slot += hop;
  }
}

// A wrapper whose frame is too large, or cannot be unwound, is taken for the site.
[[gnu::no_sanitize_address]] CallSites::Slot CallSites::learn(const Slot* first) {
  const Slot* slot = first;
  if (is_wrapper(*slot)) {
    const std::vector<Frame> frames = frames_above(slot);
    for (std::size_t i = 1; i < frames.size() && is_wrapper(*slot); ++i) {
      const Slot* next = frames[i].stack - 1;
      while (next > slot && *next != frames[i].return_address) --next;
      if (next <= slot || next - slot >= 1 << hop_bits) break;
      find(*slot).store(entry(*slot, next - slot), std::memory_order_relaxed);
      slot = next;
    }
  }
  find(*slot).store(entry(*slot, 0), std::memory_order_relaxed);
  return *slot;
}

}  // namespace copse::pmpi
