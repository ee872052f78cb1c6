#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gpu/buffer.hpp"

namespace copse::gpu {

bool can_fold(const datav::Reduction& reduction);

// Cuts moves into the kernel's tasks. A copy uses the widest unit that its addresses, strides and
// lengths allow. A reduction's unit is its element.
std::vector<Task> tasks_for(std::span<const datav::Move> moves, const datav::Reduction* reduction);

// Moves whose targets do not overlap, ready to be run by one kernel. The batch must outlive the
// kernel, which reads its table of tasks.
class Batch {
 public:
  // The moves copy if `reduction` is null, and otherwise reduce into their targets.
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

// Copy between a view of device memory and a packed buffer on the host or the device. These calls
// block until the copy is done.
void pack(Device& device, const datav::View& from, std::byte* packed);
void unpack(Device& device, const std::byte* packed, const datav::View& to);

}  // namespace copse::gpu
