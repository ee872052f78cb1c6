#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/scratch.hpp"
#include "gpu/batch.hpp"
#include "halo/tile.hpp"
#include "node/chunk_writer.hpp"

namespace copse::halo {

struct Step {
  std::vector<Tile*> needs{};             // must be ready before the step
  std::vector<datav::Move> moves{};       // their targets do not overlap
  std::vector<Tile*> finishes{};          // passed on after the step
  const datav::Reduction* sum = nullptr;  // null if the step copies
  bool packs_for_core = false;  // the targets are contiguous, and another core reads them next
};

// Steps that are taken in order, by the calling thread or as one kernel each.
class Sequence {
 public:
  // The device is null for host memory.
  Sequence(std::vector<Step> steps, gpu::Device* device);

  void rewind() { begun_ = finished_ = 0; }
  // Takes at most one step. True if anything has moved.
  bool advance(GpuStream stream);
  bool is_done() const { return finished_ == steps_.size(); }
  // Waits until no kernel of this sequence is left in a stream.
  void abandon() const noexcept;

 private:
  struct Kernel {
    gpu::Batch batch;
    std::unique_ptr<gpu::Event> end;
  };

  void take(std::size_t number, GpuStream stream);
  void pack_for_core(const Step& step);

  std::vector<Step> steps_;
  std::vector<Kernel> kernels_;  // one for each step on a GPU, and none on the host
  node::StoreChoice stores_;
  Scratch room_;  // staging for streaming stores, which need whole cache lines
  std::size_t begun_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace copse::halo
