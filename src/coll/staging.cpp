#include "coll/staging.hpp"

#include "base/error.hpp"
#include "gpu/batch.hpp"

namespace copse::coll {
namespace {

gpu::Device* locate_buffer(const Collective& call, const datav::View& view) {
  if (!call.may_be_on_gpu || view.bytes() == 0) return nullptr;
  gpu::Device* const device = gpu::module().locate(view.first_byte());
  if (!view.is_contiguous() &&
      device != gpu::module().locate(view.excerpt(view.bytes() - 1, 1).first_byte()))
    fail(Fault::argument, "{}: a buffer is neither wholly in host memory nor wholly on one GPU",
         name(call.op));
  return device;
}

}  // namespace

gpu::Device* device_of(const Collective& call, const datav::View& view) {
  gpu::Device* const device = locate_buffer(call, view);
  if (device != nullptr) device->wait(nullptr);
  return device;
}

Staging::Staging(const Collective& given, int rank) : call_(given) {
  place(given, rank);
  for (const Side* const side : {&input_, &output_}) {
    if (side->device != nullptr) side->device->wait(nullptr);
  }
  load();
}

Staging::Staging(const Collective& given, int rank, Deferred) : call_(given) {
  place(given, rank);
  for (Side* const side : {&input_, &output_}) {
    if (side->device == nullptr) continue;
    side->earlier_work = side->device->make_event();
    side->earlier_work->record(nullptr);
  }
}

void Staging::place(const Collective& given, int rank) {
  call_.may_be_on_gpu = false;
  const auto stand_in = [&](Side& side, datav::View& view) {
    side.device = locate_buffer(given, view);
    if (side.device == nullptr) return;
    side.view = view;
    side.pinned = gpu::take_buffer(*side.device, gpu::Memory::pinned, view.bytes());
    view = {side.pinned.get(), view.bytes()};
    call_.in_place = false;
  };
  stand_in(input_, call_.input);
  stand_in(output_, call_.output);
  if (output_.device == nullptr) return;
  loads_output_ = given.op == Op::bcast && rank == given.root;
  delivers_output_ = !loads_output_ && (family(given.op) != Op::scatter || !given.in_place);
}

void Staging::load() {
  if (input_.device != nullptr) gpu::pack(*input_.device, input_.view, input_.pinned.get());
  if (loads_output_) gpu::pack(*output_.device, output_.view, output_.pinned.get());
  is_loaded_ = true;
}

bool Staging::try_load() {
  if (is_loaded_) return true;
  for (const Side* const side : {&input_, &output_}) {
    if (side->earlier_work && !side->earlier_work->has_passed()) return false;
  }
  load();
  return true;
}

void Staging::deliver() const {
  if (delivers_output_) gpu::unpack(*output_.device, output_.pinned.get(), output_.view);
}

}  // namespace copse::coll
