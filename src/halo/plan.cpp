#include "halo/plan.hpp"

#include <algorithm>
#include <utility>

namespace copse::halo {

Plan::Plan(Parley& parley, const Distribution& distribution, std::span<const Output> arrays,
           const HaloOptions& options)
    : endpoint_(parley.runtime().router()->endpoint()),
      brief_(Brief::agree(parley, distribution, arrays, options)) {
  const int rank = parley.group().rank();
  std::vector<Border> borders = borders_of(brief_.grid, rank, options, brief_.element_bytes);
  std::vector<Piece> local;
  if (const auto self = std::ranges::find(borders, rank, &Border::peer); self != borders.end()) {
    local = std::move(self->halo);
    neighbors_.push_back({rank, HaloRoute::local, bytes_of(local), bytes_of(local)});
    borders.erase(self);
  }
  links_ = Link::connect(parley, brief_, std::move(borders));
  for (const Link& link : links_) {
    neighbors_.push_back(link.neighbor());
    for (const Cargo& cargo : link.cargoes()) cargoes_.push_back(&cargo);
  }
  std::ranges::sort(neighbors_, {}, &HaloNeighbor::rank);
  parley.all().together([&] {
    forwards_ = script_for(Op::halo, brief_, links_, local);
    if (!brief_.sums.empty()) backwards_ = script_for(Op::halo_reverse, brief_, links_, local);
    if (brief_.device != nullptr) beginning_ = brief_.device->make_event();
  });
}

void Plan::require_possible(Op op) const {
  failure_.throw_if_any();
  if (op == Op::halo_reverse && brief_.sums.empty())
    fail(Fault::argument,
         "a halo cannot be reversed, because copse has no sum for its arrays' type");
}

Progress Plan::guarded(auto action) try { return action(); } catch (...) {
  const Error cause = Error::current();
  failure_.keep(cause);
  for (const Cargo* const cargo : cargoes_) cargo->tile->abandon(cause);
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
    for (const Cargo* const cargo : cargoes_)
      cargo->tile->begin(replays_, op, cargo->is_filled_in(op));
    ++replays_;
    return take_steps();
  });
}

// This may be another thread, to which CUDA's per-thread stream is another stream. So it launches
// nothing until the program's earlier work is over.
Progress Plan::advance() {
  return guarded([&] {
    has_stream_begun_ = has_stream_begun_ || beginning_->has_passed();
    const Progress progress = has_stream_begun_ ? take_steps() : Progress::none;
    if (progress == Progress::none) endpoint_.throw_if_rank_is_lost();
    return progress;
  });
}

// The sequences take turns, so that a halo is written while the cells next to it are still in
// the cache from being packed.
Progress Plan::take_steps() {
  Progress progress = Progress::none;
  for (;; progress = Progress::some) {
    bool moved = false;
    for (Sequence& sequence : *script_) moved |= sequence.advance(stream_);
    if (!moved) break;
  }
  if (!std::ranges::all_of(*script_, &Sequence::is_done)) return progress;
  while (settled_ < cargoes_.size() && cargoes_[settled_]->tile->is_settled()) ++settled_;
  return settled_ == cargoes_.size() ? Progress::done : progress;
}

}  // namespace copse::halo
