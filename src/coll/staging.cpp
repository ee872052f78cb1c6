#include "coll/staging.hpp"

#include "gpu/batch.hpp"

namespace copse::coll {

gpu::Device* device_of(const Collective& call, const datav::View& view) {
  if (!call.may_be_on_gpu || view.bytes() == 0) return nullptr;
  gpu::Device* const device = gpu::module().locate(view.first_byte());
  if (!view.is_contiguous() &&
      device != gpu::module().locate(view.excerpt(view.bytes() - 1, 1).first_byte()))
    fail(Fault::argument, "{}: a buffer is neither wholly in host memory nor wholly on one GPU",
         name(call.op));
  if (device != nullptr) device->wait(nullptr);
  return device;
}

Staging::Staging(const Collective& given, int rank) : call_(given) {
  call_.may_be_on_gpu = false;
  const auto stand_in = [&](gpu::Device& device, gpu::Buffer& buffer, datav::View& view) {
    buffer = gpu::take_buffer(device, gpu::Memory::pinned, view.bytes());
    view = {buffer.get(), view.bytes()};
    call_.in_place = false;
  };
  if (gpu::Device* const device = device_of(given, given.input)) {
    stand_in(*device, input_, call_.input);
    gpu::pack(*device, given.input, input_.get());
  }
  if (gpu::Device* const device = device_of(given, given.output)) {
    stand_in(*device, output_, call_.output);
    if (given.op == Op::bcast && rank == given.root) {
      gpu::pack(*device, given.output, output_.get());
    } else if (family(given.op) != Op::scatter || !given.in_place) {
      target_device_ = device;
      target_ = given.output;
    }
  }
}

void Staging::deliver() const {
  if (target_device_ != nullptr) gpu::unpack(*target_device_, output_.get(), target_);
}

}  // namespace copse::coll
