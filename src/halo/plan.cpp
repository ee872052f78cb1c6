#include "halo/plan.hpp"

#include <algorithm>
#include <utility>

namespace copse::halo {

Plan::Plan(SetupComm& setup, const Distribution& distribution, std::span<const Output> arrays,
           const HaloOptions& options)
    : endpoint_(setup.runtime().router()->endpoint()),
      args_(PlanArgs::agree(setup, distribution, arrays, options)) {
  const int rank = setup.group().rank();
  std::vector<Border> borders = borders_of(args_.grid, rank, options, args_.element_bytes);
  std::vector<Piece> local;
  if (const auto self = std::ranges::find(borders, rank, &Border::peer); self != borders.end()) {
    local = std::move(self->halo);
    neighbors_.push_back({rank, HaloRoute::local, bytes_of(local), bytes_of(local)});
    borders.erase(self);
  }
  links_ = Link::connect(setup, args_, std::move(borders));
  for (const Link& link : links_) {
    neighbors_.push_back(link.neighbor());
    for (const TileWork& work : link.tile_work()) tile_work_.push_back(&work);
  }
  std::ranges::sort(neighbors_, {}, &HaloNeighbor::rank);
  setup.bootstrap().together([&] {
    forwards_ = script_for(Op::halo, args_, links_, local);
    if (!args_.sums.empty()) backwards_ = script_for(Op::halo_reverse, args_, links_, local);
    if (args_.device != nullptr) beginning_ = args_.device->make_event();
  });
}

void Plan::require_possible(Op op) const {
  failure_.throw_if_any();
  if (op == Op::halo_reverse && args_.sums.empty())
    fail(Fault::argument,
         "a halo cannot be reversed, because copse has no sum for its arrays' type");
}

Progress Plan::guarded(auto action) try { return action(); } catch (...) {
  const Error cause = Error::current();
  failure_.keep(cause);
  for (const TileWork* const work : tile_work_) work->tile->abandon(cause);
  for (const Sequence& sequence : *script_) sequence.abandon();
  throw;
}

Progress Plan::begin(Op op, GpuStream stream) {
  return guarded([&] {
    script_ = op == Op::halo ? &forwards_ : &backwards_;
    for (Sequence& sequence : *script_) sequence.rewind();
    stream_ = stream;
    settled_ = 0;
    has_stream_begun_ = beginning_ == nullptr;
    if (beginning_) beginning_->record(stream);
    for (const TileWork* const work : tile_work_)
      work->tile->begin(replays_, op, work->is_filled_in(op));
    ++replays_;
    return take_steps();
  });
}

// advance() may run on another thread than begin(), and there CUDA's per-thread stream is another
// stream. It therefore launches nothing until the program's earlier work in the stream is over.
Progress Plan::advance() {
  return guarded([&] {
    has_stream_begun_ = has_stream_begun_ || beginning_->has_passed();
    const Progress progress = has_stream_begun_ ? take_steps() : Progress::none;
    if (progress == Progress::none) endpoint_.throw_if_rank_is_lost();
    return progress;
  });
}

// The sequences advance round-robin, so that a halo is written while the cells next to it are still
// in the cache from being packed.
Progress Plan::take_steps() {
  Progress progress = Progress::none;
  for (;; progress = Progress::some) {
    bool moved = false;
    for (Sequence& sequence : *script_) moved |= sequence.advance(stream_);
    if (!moved) break;
  }
  if (!std::ranges::all_of(*script_, &Sequence::is_done)) return progress;
  while (settled_ < tile_work_.size() && tile_work_[settled_]->tile->is_settled()) ++settled_;
  return settled_ == tile_work_.size() ? Progress::done : progress;
}

}  // namespace copse::halo
