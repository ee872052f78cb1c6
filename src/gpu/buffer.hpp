#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "gpu/device.hpp"

namespace copse::gpu {

enum class Memory : std::uint8_t {
  device,
  shareable,  // device memory in whole GPU pages, since another process can open no less
  pinned,
};

// Pooled memory, which returns to the pool with the last copy of its pointer. It is never freed:
// allocating takes the driver milliseconds, freeing stops all streams, and other processes may have
// the memory open. Thread-safe.
using Buffer = std::shared_ptr<std::byte>;
Buffer take_buffer(Device& device, Memory memory, std::size_t bytes);
// As take_buffer(), but null if the driver cannot allocate the memory.
Buffer try_take_buffer(Device& device, Memory memory, std::size_t bytes);

// Maps another process's buffer, which then stays open. Null if the driver refuses, as it does
// between GPUs that cannot reach each other.
std::byte* open_buffer(Device& device, const Handle& handle);
// The handle for open_buffer(). Empty if the buffer is null, or the driver refuses.
std::optional<Handle> share_buffer(Device& device, const Buffer& buffer);

}  // namespace copse::gpu
