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

// Under which another process of the machine opens an allocation.
using Handle = std::array<std::byte, 64>;

// A place in a stream.
class Event : Immovable {
 public:
  virtual ~Event() = default;

  virtual void record(GpuStream stream) = 0;
  // Whether the stream has done all that came before.
  virtual bool has_passed() = 0;
};

// Thread-safe. It leaves the thread's current device as it is, and reports a failure by throwing.
// It lasts as long as the process, and so does the memory that it returns.
class Device : Immovable {
 public:
  virtual std::byte* allocate(std::size_t bytes) = 0;
  // Host memory that kernels can use at the same address.
  virtual std::byte* allocate_pinned(std::size_t bytes) = 0;
  virtual Handle share(std::byte* allocation) = 0;
  virtual std::byte* open(const Handle& handle) = 0;

  // It never waits for a stream of the program's.
  virtual GpuStream own_stream() = 0;
  virtual std::unique_ptr<Event> make_event() = 0;

  // These two only join the stream, unless they copy ordinary host memory.
  virtual void copy(std::byte* to, const std::byte* from, std::size_t bytes, GpuStream stream) = 0;
  virtual void launch(const Launch& launch, GpuStream stream) = 0;
  virtual void wait(GpuStream stream) = 0;

 protected:
  ~Device() = default;
};

class Module : Immovable {
 public:
  // Null for host memory. It starts no GPU that the program has not started.
  virtual Device* locate(const void* memory) = 0;
  // Null if there is no such GPU.
  virtual Device* device(int ordinal) = 0;

 protected:
  ~Module() = default;
};

// The module's one symbol.
extern "C" [[gnu::visibility("default")]] Module* copse_gpu_module();

// Loads it at the first call, or throws.
Module& module();

}  // namespace copse::gpu
