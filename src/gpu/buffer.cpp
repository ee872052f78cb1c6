#include "gpu/buffer.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "base/error.hpp"
#include "copse/arithmetic.hpp"

namespace copse::gpu {
namespace {

struct Store {
  std::mutex mutex;
  std::map<std::tuple<Device*, Memory, std::size_t>, std::vector<std::byte*>> spare;
  std::map<std::pair<Device*, Handle>, std::byte*> opened;
};

// Never destroyed, since an exit handler may still hold a buffer.
Store& store() {
  static Store& only = *new Store;
  return only;
}

// There are four size classes for each power of two, so that little is wasted and few are kept.
std::size_t size_class_of(Memory memory, std::size_t bytes) {
  const std::size_t step =
      std::max(std::bit_floor(bytes) / 4, memory == Memory::shareable ? 2 * mib : 4 * kib);
  return divide_up(std::max<std::size_t>(bytes, 1), step) * step;
}

}  // namespace

Buffer take_buffer(Device& device, Memory memory, std::size_t bytes) {
  const std::size_t size = size_class_of(memory, bytes);
  std::unique_lock lock(store().mutex);
  std::vector<std::byte*>& spare = store().spare[{&device, memory, size}];
  if (spare.empty())
    spare.push_back(memory != Memory::pinned ? device.allocate(size)
                                             : device.allocate_pinned(size));
  std::byte* const taken = spare.back();
  spare.pop_back();
  lock.unlock();
  return {taken, [&spare](std::byte* returned) {
            const std::scoped_lock again(store().mutex);
            spare.push_back(returned);
          }};
}

Buffer try_take_buffer(Device& device, Memory memory, std::size_t bytes) try {
  return take_buffer(device, memory, bytes);
} catch (const Error&) {
  return nullptr;
}

std::byte* open_buffer(Device& device, const Handle& handle) {
  const std::scoped_lock lock(store().mutex);
  const auto [entry, is_new] = store().opened.try_emplace({&device, handle}, nullptr);
  try {
    if (is_new) entry->second = device.open(handle);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it stays null
  }
  return entry->second;
}

std::optional<Handle> share_buffer(Device& device, const Buffer& buffer) try {
  return buffer ? std::optional(device.share(buffer.get())) : std::nullopt;
} catch (const Error&) {
  return {};
}

}  // namespace copse::gpu
