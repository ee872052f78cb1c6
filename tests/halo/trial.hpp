// Halos whose right contents each rank works out for itself, cell by cell.
#pragma once

#include <algorithm>

#include "api/job.hpp"
#include "gpu/batch.hpp"
#include "halo/routes.hpp"

namespace copse::test {

using halo::MemoryKind;

inline constexpr std::array host_routes{HaloRoute::direct, HaloRoute::buffered, HaloRoute::gathered,
                                        HaloRoute::packed};

// An array in any kind of memory.
template <class T>
class Field {
 public:
  Field(std::size_t size, MemoryKind memory_kind) : size_(size) {
    if (memory_kind == MemoryKind::gpu) {
      device_ = gpu::module().device(0);
      on_gpu_ = gpu::take_buffer(*device_, gpu::Memory::device, size * sizeof(T));
    } else if (memory_kind == MemoryKind::shared) {
      shared_.resize(size + 1);  // so that it starts within its allocation
    } else {
      ordinary_.resize(size);
    }
  }

  Output memory() {
    if (device_ != nullptr) return on_gpu(reinterpret_cast<T*>(on_gpu_.get()), size_);
    return on_host();
  }

  void assign(const std::vector<T>& values) {
    if (device_ == nullptr) return static_cast<void>(std::ranges::copy(values, on_host().begin()));
    gpu::unpack(*device_, std::as_bytes(std::span(values)).data(), view());
  }

  std::vector<T> values() {
    if (device_ == nullptr) return {on_host().begin(), on_host().end()};
    std::vector<T> all(size_);
    gpu::pack(*device_, view(), std::as_writable_bytes(std::span(all)).data());
    return all;
  }

 private:
  std::span<T> on_host() { return shared_.empty() ? ordinary_ : std::span(shared_).subspan(1); }
  datav::View view() const { return {on_gpu_.get(), size_ * sizeof(T)}; }

  std::size_t size_;
  std::vector<T> ordinary_;
  SharedVector<T> shared_;
  gpu::Device* device_ = nullptr;
  gpu::Buffer on_gpu_;
};

struct HaloCase {
  // The same on all ranks. One in eight has faces of several tiles.
  static HaloCase random(int ranks, std::uint64_t seed);

  Distribution distribution;
  HaloOptions options{};
  bool has_two_arrays = false;
};

// Replays a plan both ways several times, and checks every cell each time. Returns its neighbours.
std::vector<HaloNeighbor> try_halo(const Communicator& world, const HaloCase& given,
                                   MemoryKind memory_kind);

// On a ring of four, each rank in turn begins a replay only once the one opposite has ended it.
void try_with_late_rank(const Communicator& world, MemoryKind memory_kind, HaloRoute route);

// A periodic line of blocks, with a halo of one cell.
Distribution ring_of(int ranks, std::size_t block_cells);

}  // namespace copse::test
