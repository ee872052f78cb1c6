#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/buffer.hpp"

namespace copse::gpu {

bool can_fold(const datav::Reduction& reduction);

// With the widest units that addresses, strides and lengths allow, or else with a reduction's
// elements.
std::vector<Task> tasks_for(std::span<const datav::Move> moves, const datav::Reduction* reduction);

// Moves whose targets do not overlap, ready to be run by one kernel. It outlives that.
class Batch {
 public:
  // They copy, unless there is a reduction.
  Batch(Device& device, std::span<const datav::Move> moves,
        const datav::Reduction* reduction = nullptr);

  void launch(GpuStream stream) const {
    if (launch_.blocks > 0) device_->launch(launch_, stream);
  }

 private:
  Device* device_;
  Buffer tasks_;
  Launch launch_;
};

// Between a view of a device's memory and a buffer of either kind. They return when it is done.
void pack(Device& device, const datav::View& from, std::byte* packed);
void unpack(Device& device, const std::byte* packed, const datav::View& to);

}  // namespace copse::gpu
