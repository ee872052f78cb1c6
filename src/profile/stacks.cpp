#include "profile/stacks.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace copse::profile {
namespace {

struct Stack {
  std::atomic<std::size_t> depth;  // 0 while the place is free. It releases the frames
  std::array<const void*, most_stack_depth> frames;
};

constexpr int stack_bits = 13;
constexpr std::size_t most_stack_probes = 16;

std::mutex adding;                                // orders the writers of both tables
std::array<Stack, 1 << stack_bits> known_stacks;  // open addressing
std::array<const Site*, 4096> script_lines;
std::size_t line_count = 0;

// The item of `table` that `pointer` points to, or null.
template <class Item, std::size_t Count>
const Item* item_at(const std::array<Item, Count>& table, const void* pointer) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(pointer) - reinterpret_cast<std::uintptr_t>(&table);
  return offset < sizeof table ? static_cast<const Item*>(pointer) : nullptr;
}

[[gnu::cold]] void fill_if_free(Stack& stack, std::span<const void* const> frames) {
  const std::scoped_lock lock(adding);
  if (stack.depth.load(std::memory_order_relaxed) != 0) return;
  std::ranges::copy(frames, stack.frames.begin());
  stack.depth.store(frames.size(), std::memory_order_release);
}

}  // namespace

const void* site_of_stack(std::span<const void* const> frames) {
  if (frames.size() == 1) return frames.front();
  std::uint64_t hash = 0;
  for (const void* const frame : frames) hash = 31 * hash + reinterpret_cast<std::uintptr_t>(frame);
  const std::size_t first = hash * 0x9e3779b97f4a7c15 >> (64 - stack_bits);
  for (std::size_t probe = 0; probe < most_stack_probes; ++probe) {
    Stack& stack = known_stacks[(first + probe) % known_stacks.size()];
    if (stack.depth.load(std::memory_order_relaxed) == 0) fill_if_free(stack, frames);
    if (stack.depth.load(std::memory_order_acquire) == frames.size() &&
        std::ranges::mismatch(frames, stack.frames).in1 == frames.end())
      return &stack;
  }
  return frames.front();
}

std::span<const void* const> frames_of(const void* const& site) {
  const Stack* const stack = item_at(known_stacks, site);
  if (stack == nullptr) return {&site, 1};
  return {stack->frames.data(), stack->depth.load(std::memory_order_acquire)};
}

const void* frame_of_line(Site line) {
  const std::scoped_lock lock(adding);
  if (line_count == script_lines.size()) return nullptr;
  script_lines[line_count] = new Site(std::move(line));
  return static_cast<const void*>(&script_lines[line_count++]);
}

const Site* line_of(const void* frame) {
  const Site* const* const line = item_at(script_lines, frame);
  if (line == nullptr) return nullptr;
  const std::scoped_lock lock(adding);
  return *line;
}

}  // namespace copse::profile
