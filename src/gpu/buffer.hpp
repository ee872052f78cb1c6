#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/device.hpp"

namespace copse::gpu {

enum class Memory : std::uint8_t {
  device,
  shareable,  // the same, in whole pages of the GPU's, since a neighbour opens no less
  pinned,
};

// It is kept for the next user when its last copy ends, and never freed: allocating takes the
// driver milliseconds, freeing stops all streams, and neighbours may have it open. Thread-safe.
using Buffer = std::shared_ptr<std::byte>;
Buffer take_buffer(Device& device, Memory memory, std::size_t bytes);
// Null if the driver has none.
Buffer try_take_buffer(Device& device, Memory memory, std::size_t bytes);

// Of a neighbour's buffer, which stays open. Null if the driver refuses, as it does between GPUs
// that cannot reach each other.
std::byte* open_buffer(Device& device, const Handle& handle);
// Empty if the buffer is null, or the driver refuses.
std::optional<Handle> share_buffer(Device& device, const Buffer& buffer);

}  // namespace copse::gpu
