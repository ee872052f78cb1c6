// What copse needs of a GPU. A module that is loaded at run time provides it (src/cuda).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/immovable.hpp"
#include "copse/data.hpp"
#include "gpu/kernel.hpp"

namespace copse::gpu {

// An IPC handle, with which another process on the node opens an allocation.
using Handle = std::array<std::byte, 64>;

// A point in a stream, like a CUDA event.
class Event : Immovable {
 public:
  virtual ~Event() = default;

  virtual void record(GpuStream stream) = 0;
  // Whether the stream has done all the work that was queued before record().
  virtual bool has_passed() = 0;
};

// One GPU. Thread-safe. Its functions leave the thread's current device as it is, and throw on
// failure. A Device lasts as long as the process, and so does the memory that it returns.
class Device : Immovable {
 public:
  virtual std::byte* allocate(std::size_t bytes) = 0;
  // Host memory that kernels can use at the same address.
  virtual std::byte* allocate_pinned(std::size_t bytes) = 0;
  virtual Handle share(std::byte* allocation) = 0;
  virtual std::byte* open(const Handle& handle) = 0;

  // A stream of copse's own, which never waits for a stream of the program's.
  virtual GpuStream own_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  // copy() and launch() only queue their work, except that a copy of pageable host memory may
  // block.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes, GpuStream stream) = 0;
  virtual void launch(const Launch& launch, GpuStream stream) = 0;
  virtual void wait(GpuStream stream) = 0;

 protected:
  ~Device() = default;
};

class Module : Immovable {
 public:
  // The GPU that holds `memory`, or null for host memory. Initializes no GPU that the program has
  // not.
  virtual Device* locate(const void* memory) = 0;
  // Null if there is no such GPU.
  virtual Device* device(int ordinal) = 0;

 protected:
  ~Module() = default;
};

// The module's one symbol.
extern "C" [[gnu::visibility("default")]] Module* copse_gpu_module();

// Loads the module at the first call. Throws if it cannot be loaded.
Module& module();

}  // namespace copse::gpu
