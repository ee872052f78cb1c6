// How the algorithms, which know only host memory, get at a GPU's.
#pragma once

#include <memory>

#include "coll/collective.hpp"
#include "coll/request.hpp"
#include "gpu/buffer.hpp"

namespace copse::coll {

// Null if the view is empty or in host memory. It waits for that GPU's legacy default stream, as
// programs expect of an MPI that copies with cudaMemcpy.
gpu::Device* device_of(const Collective& call, const datav::View& view);

// A call with pinned buffers in place of those that are on a GPU. No other rank can tell.
class Staging {
 public:
  // Returns once the input is there.
  Staging(const Collective& given, int rank);

  const Collective& call() const { return call_; }
  // After that call. Returns once the result is on the GPU.
  void deliver() const;

 private:
  Collective call_;
  gpu::Buffer input_;
  gpu::Buffer output_;
  gpu::Device* target_device_ = nullptr;  // null if there is nothing to deliver
  datav::View target_;
};

class StagedWork final : public Request::Work {
 public:
  StagedWork(const Collective& given, int rank, auto make_work)
      : staging_(given, rank), work_(make_work(staging_.call())) {}

  Progress advance() override {
    const Progress progress = work_->advance();
    if (progress == Progress::done) staging_.deliver();
    return progress;
  }

  Doorbell& doorbell() const override { return work_->doorbell(); }

 private:
  Staging staging_;
  std::unique_ptr<Work> work_;
};

}  // namespace copse::coll
