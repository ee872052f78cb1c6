#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/scratch.hpp"
#include "coll/shm/chunk_writer.hpp"
#include "gpu/batch.hpp"
#include "halo/tile.hpp"

namespace copse::halo {

struct Step {
  std::vector<Tile*> needs{};             // ready before it
  std::vector<datav::Move> moves{};       // whose targets do not overlap
  std::vector<Tile*> finishes{};          // passed on after it
  const datav::Reduction* sum = nullptr;  // if it adds, and does not copy
  bool packs_for_core = false;  // its targets have no gaps, and another core reads them next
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
  // Returns once no kernel of its own is left in a stream.
  void abandon() const noexcept;

 private:
  struct Kernel {
    gpu::Batch batch;
    std::unique_ptr<gpu::Event> end;
  };

  void take(std::size_t number, GpuStream stream);
  void pack_for_core(const Step& step);

  std::vector<Step> steps_;
  std::vector<Kernel> kernels_;  // for each step, or none
  coll::shm::StoreChoice stores_;
  Scratch room_;  // on the way to streaming stores, which want whole cache lines
  std::size_t begun_ = 0;
  std::size_t finished_ = 0;
};

}  // namespace copse::halo
