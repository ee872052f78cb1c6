#include "halo/sequence.hpp"

#include <sched.h>

#include <algorithm>
#include <utility>

#include "datav/stream.hpp"

namespace copse::halo {

using node::StoreChoice;

Sequence::Sequence(std::vector<Step> steps, gpu::Device* device) : steps_(std::move(steps)) {
  for (const Step& step : steps_) {
    if (device != nullptr)
      kernels_.push_back({gpu::Batch(*device, step.moves, step.sum), device->make_event()});
    if (!step.packs_for_core) continue;
    for (const datav::Move& move : step.moves) room_.reserve(move.bytes());
  }
}

void Sequence::pack_for_core(const Step& step) {
  std::size_t bytes = 0;
  for (const datav::Move& move : step.moves) bytes += move.bytes();
  const auto pack = [&](StoreChoice::Stores stores) {
    for (const datav::Move& move : step.moves) {
      if (stores == StoreChoice::cached || move.bytes() < StoreChoice::least_bytes) {
        copy(move);
      } else {
        copy(move.between(move.from, move.packed_at(room_.data())));
        datav::stream_bytes(move.to.data(), room_.data(), move.bytes());
      }
    }
  };
  bytes < StoreChoice::least_bytes ? pack(StoreChoice::cached) : stores_.write(bytes, pack);
}

void Sequence::take(std::size_t number, GpuStream stream) {
  if (!kernels_.empty()) {
    kernels_[number].batch.launch(stream);
    return kernels_[number].end->record(stream);
  }
  const Step& step = steps_[number];
  if (step.packs_for_core) return pack_for_core(step);
  for (const datav::Move& move : step.moves)
    step.sum != nullptr ? fold(move, *step.sum) : copy(move);
}

bool Sequence::advance(GpuStream stream) {
  bool moved = begun_ < steps_.size() && std::ranges::all_of(steps_[begun_].needs, &Tile::is_ready);
  if (moved) take(begun_++, stream);
  for (; finished_ < begun_ && (kernels_.empty() || kernels_[finished_].end->has_passed());
       moved = true) {
    for (Tile* const tile : steps_[finished_++].finishes) tile->pass_on();
  }
  return moved;
}

void Sequence::abandon() const noexcept try {
  for (std::size_t i = finished_; i < begun_ && !kernels_.empty(); ++i) {
    while (!kernels_[i].end->has_passed()) sched_yield();
  }
} catch (...) {  // NOLINT(bugprone-empty-catch): a GPU that has failed runs nothing more
}

}  // namespace copse::halo
