#include "pmpi/call_site.hpp"

#include <pthread.h>
#include <unwind.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "profile/python_frames.hpp"
#include "profile/sites.hpp"
#include "profile/stacks.hpp"

namespace copse::pmpi {
namespace {

constexpr std::size_t most_unwound_frames = 24;
constexpr std::size_t most_probes = 8;
// A wrapper's hop is followed unchecked, so it must stay well within any stack.
constexpr std::ptrdiff_t longest_wrapper_hop = 255;

struct Unwound {
  const void* return_address;
  const void* const* stack;  // the caller's stack pointer, below which that address is kept
};

std::vector<Unwound> frames_above(const void* const* slot) {
  struct Search {
    const void* const* slot;
    std::vector<Unwound> frames{};
  } search{slot};
  search.frames.reserve(most_unwound_frames);
  const auto note = [](_Unwind_Context* context, void* state) {
    auto& [lowest, frames] = *static_cast<Search*>(state);
    // NOLINTBEGIN(performance-no-int-to-ptr)
    const Unwound frame{reinterpret_cast<const void*>(_Unwind_GetIP(context)),
                        reinterpret_cast<const void* const*>(_Unwind_GetCFA(context))};
    // NOLINTEND(performance-no-int-to-ptr)
    if (frame.stack > lowest && frame.return_address != nullptr) frames.push_back(frame);
    return frames.size() < most_unwound_frames ? _URC_NO_REASON : _URC_NORMAL_STOP;
  };
  _Unwind_Backtrace(note, &search);
  return search.frames;
}

// Whether both slots are on this thread's own stack. A coroutine's has no known end.
bool are_on_own_stack(const void* const* lower, const void* const* higher) {
  struct Extent {
    bool is_known;
    void* begin;
    std::size_t bytes;
  };
  static constinit thread_local Extent stack{};
  if (pthread_attr_t attributes;
      !stack.is_known && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &stack.begin, &stack.bytes);
    pthread_attr_destroy(&attributes);
  }
  stack.is_known = true;
  const auto is_on_it = [](const void* const* slot) {
    return reinterpret_cast<std::uintptr_t>(slot) - reinterpret_cast<std::uintptr_t>(stack.begin) <
           stack.bytes;
  };
  return is_on_it(lower) && is_on_it(higher);
}

}  // namespace

struct CallSites::Walk {
  std::size_t depth;
  std::size_t count = 0;
  bool is_from_python = false;
  std::array<const void*, profile::most_stack_depth> frames{};
};

// The entry that has the address, or else one that may be given to it.
std::atomic<std::uint64_t>& CallSites::find(Slot address) {
  for (std::size_t probe = 0; probe < most_probes; ++probe) {
    std::atomic<std::uint64_t>& place = known_[(place_of(address) + probe) % known_.size()];
    const Frame frame{place.load(std::memory_order_relaxed)};
    if (frame.word == 0 || frame.is_of(address)) return place;
  }
  return known_[place_of(address)];
}

CallSites::Kind CallSites::kind_of(Slot address) {
  const std::filesystem::path path = profile::locate(address).module;
  const std::string name = path.filename();
  if (name.starts_with("libcopse") || name.starts_with("libmpi")) return Kind::wrapper;
  if (name.starts_with("libc.so") || name.starts_with("libpthread")) return Kind::outermost;
  return path.parent_path().filename() == "mpi4py" ? Kind::python_binding : Kind::program;
}

// False if it meets a word that is no known address, as it does after a frame whose size has
// changed. A wrapper from which there is no way on is taken for the site.
[[gnu::no_sanitize_address]] bool CallSites::walk(const Slot* slot, Walk& found) {
  for (found.count = 0;;) {
    const Frame frame{find(*slot).load(std::memory_order_relaxed)};
    if (!frame.is_of(*slot)) return false;
    if (frame.kind() == Kind::outermost && found.count > 0) return true;
    if (frame.kind() != Kind::wrapper || frame.hop() == 0) {
      if (found.count == 0) found.is_from_python = frame.kind() == Kind::python_binding;
      found.frames[found.count++] = *slot;
      if (found.count == found.depth || found.is_from_python || frame.hop() == 0 ||
          !are_on_own_stack(slot, slot + frame.hop()))
        return true;
    }
    slot += frame.hop();
  }
}

// A program's frame that keeps changing its size, as with alloca, ends the stacks that it is in.
[[gnu::no_sanitize_address]] void CallSites::learn(const Slot* slot, int depth) {
  const std::vector<Unwound> frames = frames_above(slot);
  for (std::size_t i = 1; depth > 0; ++i) {
    const Slot* next = i < frames.size() ? frames[i].stack - 1 : slot;
    while (next > slot && *next != frames[i].return_address) --next;
    std::atomic<std::uint64_t>& place = find(*slot);
    const Frame old{place.load(std::memory_order_relaxed)};
    const Kind kind = old.is_of(*slot) ? old.kind() : kind_of(*slot);
    const std::ptrdiff_t longest =
        kind == Kind::wrapper ? longest_wrapper_hop : (1 << Frame::hop_bits) - 1;
    std::uint64_t hop = next > slot && next - slot <= longest ? next - slot : 0;
    int changes = 0;
    if (old.is_of(*slot) && kind != Kind::wrapper)
      changes = std::min(old.changes() + (hop != old.hop() ? 1 : 0), Frame::most_changes);
    if (changes == Frame::most_changes) hop = 0;
    place.store(Frame::of(*slot, kind, changes, hop).word, std::memory_order_relaxed);
    if (hop == 0) return;
    if (kind != Kind::wrapper) --depth;
    slot = next;
  }
}

[[gnu::no_sanitize_address]] const void* CallSites::follow(const Slot* first) {
  const int depth = depth_.load(std::memory_order_relaxed);
  Walk found{std::max<std::size_t>(depth, 1)};
  if (!walk(first, found)) {
    learn(first, static_cast<int>(found.depth));
    walk(first, found);
  }
  if (found.count == 0) return *first;
  if (found.is_from_python && depth > 0)
    found.count =
        std::max(profile::find_python_frames(std::span(found.frames).first(depth)), found.count);
  return profile::site_of_stack(std::span(found.frames).first(found.count));
}

}  // namespace copse::pmpi
