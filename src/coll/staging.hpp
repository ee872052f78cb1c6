// How the algorithms, which know only host memory, get at a GPU's.
#pragma once

#include <memory>

#include "coll/collective.hpp"
#include "coll/work.hpp"
#include "gpu/buffer.hpp"

namespace copse::coll {

// The GPU that holds a view, or null if the view is empty or in host memory. Waits for that GPU's
// legacy default stream, as programs expect of an MPI that copies with cudaMemcpy.
gpu::Device* device_of(const Collective& call, const datav::View& view);

// A call with pinned buffers in place of those that are on a GPU. No other rank can tell.
class Staging {
 public:
  // Returns once the input has been copied to host memory.
  Staging(const Collective& given, int rank);

  // Returns at once. The call may begin when `try_load` has returned true.
  struct Deferred {};
  Staging(const Collective& given, int rank, Deferred);
  // Copies the input, unless the legacy default stream is still at work that came before the call.
  bool try_load();

  const Collective& call() const { return call_; }
  // Once call() is complete, copies the result to the GPU, and waits for the copy.
  void deliver() const;

 private:
  // One of the call's two buffers.
  struct Side {
    gpu::Device* device = nullptr;  // null if it is in host memory
    datav::View view;
    gpu::Buffer pinned;
    std::unique_ptr<gpu::Event> earlier_work;
  };

  void place(const Collective& given, int rank);
  void load();

  Collective call_;
  Side input_;
  Side output_;
  bool loads_output_ = false;
  bool delivers_output_ = false;
  bool is_loaded_ = false;
};

// A nonblocking call's work, which must not read its input before its first `advance`.
class StagedWork final : public Work {
 public:
  StagedWork(const Collective& given, int rank, auto make_work)
      : staging_(given, rank, Staging::Deferred()), work_(make_work(staging_.call())) {}

  Progress advance() override {
    if (!staging_.try_load()) return Progress::none;
    const Progress progress = work_->advance();
    if (progress == Progress::done) staging_.deliver();
    return progress;
  }

  Doorbell& doorbell() const override { return work_->doorbell(); }
  Awaited awaited() const override { return work_->awaited(); }

 private:
  Staging staging_;
  std::unique_ptr<Work> work_;
};

}  // namespace copse::coll
