#include "analysis/symbolic_buffers.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "analysis/flaw.hpp"
#include "coll/hazards.hpp"

namespace copse::analysis {
namespace {

using Kind = Step::Kind;

bool has_result(const Call& call) {
  return call.rank == call.root || (call.op != Op::reduce && family(call.op) != Op::gather);
}

std::size_t all_blocks_bytes(const Call& call, Buffer buffer) {
  return call.bytes_of(call.blocks_in(buffer, 0, call.ranks));
}

// The lengths that copse/call.hpp describes. In place, there is only the longer buffer.
std::size_t input_bytes(const Call& call) {
  switch (family(call.op)) {
    case Op::bcast: return 0;
    case Op::scatter: return call.rank == call.root ? all_blocks_bytes(call, Buffer::input) : 0;
    case Op::gather:
    case Op::allgather: return call.in_place ? 0 : call.bytes_of(call.own_block());
    case Op::alltoall:
    case Op::reduce_scatter: return all_blocks_bytes(call, Buffer::input);
    case Op::neighbor_alltoall: return call.input_starts[call.neighbors->destinations.size()];
    default: return call.in_place ? 0 : call.bytes;
  }
}

std::size_t output_bytes(const Call& call) {
  if (!has_result(call)) return 0;
  if (is_among_neighbors(call.op)) return call.output_starts[call.neighbors->sources.size()];
  switch (family(call.op)) {
    case Op::scatter:
    case Op::reduce_scatter: return call.in_place ? 0 : call.bytes_of(call.own_block());
    case Op::gather:
    case Op::allgather:
    case Op::alltoall: return all_blocks_bytes(call, Buffer::output);
    default: return call.op == Op::exscan && call.rank == 0 ? 0 : call.bytes;
  }
}

}  // namespace

SymbolicBuffers::SymbolicBuffers(const SimulatedJob& job)
    : job_(job), cell_bytes_(job.call(0).element_bytes), terms_(job.ranks()) {
  for (int rank = 0; rank < job.ranks(); ++rank) memories_.push_back(initial_memory(rank));
}

SymbolicBuffers::Memory SymbolicBuffers::initial_memory(int rank) const {
  const Call& call = job_.call(rank);
  Memory memory{input_bytes(call) / cell_bytes_, Cells(output_bytes(call) / cell_bytes_),
                Cells(job_.schedule(rank).scratch_bytes() / cell_bytes_)};
  const bool starts_in_output =
      call.op == Op::bcast ? rank == call.root : call.in_place && family(call.op) != Op::scatter;
  if (!starts_in_output) return memory;
  const Run own = (traits(call.op).shape == Shape::vector ? call.result() : call.blocks(rank)).run;
  for (std::uint32_t i = 0; i < own.bytes / cell_bytes_; ++i) {
    memory.output[own.offset_bytes / cell_bytes_ + i] = {i, Terms::of(rank)};
  }
  return memory;
}

// Calls `visit` with the index of each cell of the region in its buffer, after checking the bounds.
void SymbolicBuffers::for_each_cell(int rank, const Region& region, auto visit) const {
  const Memory& memory = memories_[rank];
  const std::array sizes{memory.input_cells, memory.output.size(), memory.scratch.size(),
                         stored(rank, Buffer::shared).size()};
  const std::array names{"input", "output", "scratch memory", "publication"};
  const auto buffer = static_cast<std::size_t>(region.buffer);
  job_.call(rank).for_each_run(region, [&](Run run) {
    if (run.bytes == 0) return;
    const std::size_t first = run.offset_bytes / cell_bytes_;
    const std::size_t count = run.bytes / cell_bytes_;
    if (first * cell_bytes_ != run.offset_bytes || count * cell_bytes_ != run.bytes) {
      throw Flaw(Property::buffers, "rank {} cuts its {} inside an element", rank, names[buffer]);
    }
    if (first > sizes[buffer] || count > sizes[buffer] - first) {
      throw Flaw(Property::buffers, "rank {} uses {} bytes at {} of its {}, which has {}", rank,
                 run.bytes, run.offset_bytes, names[buffer], sizes[buffer] * cell_bytes_);
    }
    for (std::size_t i = first; i < first + count; ++i) visit(i);
  });
}

const SymbolicBuffers::Cells& SymbolicBuffers::stored(int rank, Buffer buffer) const {
  const Memory& memory = memories_[rank];
  if (buffer == Buffer::shared) return memory.publications[round_ % 2].cells;
  return buffer == Buffer::output ? memory.output : memory.scratch;
}

SymbolicBuffers::Cells& SymbolicBuffers::stored(int rank, Buffer buffer) {
  return const_cast<Cells&>(std::as_const(*this).stored(rank, buffer));
}

void SymbolicBuffers::read(int rank, const Region& region, Cells& cells) const {
  const Cells& all = stored(rank, region.buffer);
  cells.clear();
  for_each_cell(rank, region, [&](std::size_t i) {
    const bool is_input = region.buffer == Buffer::input;
    cells.push_back(is_input ? Cell{static_cast<std::uint32_t>(i), Terms::of(rank)} : all[i]);
    if (cells.back().term != Terms::nothing) return;
    throw Flaw(Property::delivery, "rank {} uses data before it has arrived", rank);
  });
}

void SymbolicBuffers::write(int rank, const Region& region, const Cells& cells, bool is_message) {
  const std::size_t bytes = job_.call(rank).bytes_of(region);
  if (bytes != cells.size() * cell_bytes_) {
    throw Flaw(Property::buffers, "rank {} puts {} bytes into {}", rank, cells.size() * cell_bytes_,
               bytes);
  }
  if (bytes > 0 && region.buffer == Buffer::input) {
    throw Flaw(Property::buffers, "rank {} writes its input", rank);
  }
  const bool is_output = region.buffer == Buffer::output;
  Cells& all = stored(rank, region.buffer);
  for_each_cell(rank, region, [&, next = cells.begin()](std::size_t i) mutable {
    if (is_message && is_output && all[i] == *next) {
      throw Flaw(Property::delivery, "rank {} receives data that it already has", rank);
    }
    all[i] = *next++;
  });
}

void SymbolicBuffers::on_message(const RankStep& send, const RankStep& receive) {
  if (receive.step.reduces_message()) {
    landed_.resize(std::max<std::size_t>(landed_.size(), receive.number + 1));
    return read(send.rank, send.step.from, landed_[receive.number]);
  }
  read(send.rank, send.step.from, left_);
  write(receive.rank, receive.step.into, left_, true);
}

// A round's publication starts out undefined.
void SymbolicBuffers::prepare_publication(int rank, const Region& region) {
  Publication& own = memories_[rank].publications[round_ % 2];
  if (own.round != round_) own = {round_};
  const std::size_t end = (region.run.offset_bytes + region.run.bytes) / cell_bytes_;
  own.cells.resize(std::max(own.cells.size(), end));
  own.uses.resize(own.cells.size());
}

// The simulation has checked that the peer publishes that much.
SymbolicBuffers::Cells SymbolicBuffers::fetch(int rank, int peer, const Step& step,
                                              std::size_t gap_bytes) {
  Publication& theirs =
      memories_[peer].publications[(round_ + (step.source.is_previous ? 1 : 0)) % 2];
  Cells cells(job_.call(rank).bytes_of(step.into) / cell_bytes_);
  for (std::size_t i = (step.source.offset_bytes - gap_bytes) / cell_bytes_; Cell & cell : cells) {
    const Use earlier =
        std::exchange(theirs.uses[i], step.source.is_last_use ? Use::spoilt : Use::read);
    if (earlier == Use::spoilt || (earlier == Use::read && step.source.is_last_use))
      throw Flaw(Property::buffers, "what rank {} publishes is read after its last use", peer);
    cell = theirs.cells[i++];
    if (cell.term == Terms::nothing)
      throw Flaw(Property::delivery, "rank {} reads a gap in what rank {} publishes", rank, peer);
  }
  return cells;
}

// `group` has positions among the step's peers.
SymbolicBuffers::Cells SymbolicBuffers::fold_peers(int rank, const Step& step,
                                                   trees::RankRange group) {
  if (group.size > 1) {
    const auto [lower, higher] =
        is_scan(job_.call(rank).op) ? group.split_for_scan() : group.halves();
    Cells sum = fold_peers(rank, step, lower);
    fold(rank, sum, fold_peers(rank, step, higher));
    return sum;
  }
  const int peer = step.peers[group.first];
  if (peer != step.peer) {
    const bool has_gap = step.source.gap_bytes > 0 &&
                         std::ranges::count(step.peers.first(group.first), step.peer) == 0;
    return fetch(rank, peer, step, has_gap ? step.source.gap_bytes : 0);
  }
  Cells own;
  read(rank, step.from, own);
  return own;
}

void SymbolicBuffers::fold(int rank, Cells& left, const Cells& right) {
  if (left.size() != right.size() || !traits(job_.call(rank).op).reduces) {
    throw Flaw(Property::buffers, "rank {} folds operands that do not belong together", rank);
  }
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i].position != right[i].position) {
      throw Flaw(Property::delivery, "rank {} folds element {} with element {}", rank,
                 left[i].position, right[i].position);
    }
    left[i].term = terms_.fold(left[i].term, right[i].term);
  }
}

void SymbolicBuffers::on_work(const RankStep& rank_step) {
  const int rank = rank_step.rank;
  const Step& step = rank_step.step;
  round_ = rank_step.round;
  if (step.touches_publication())
    prepare_publication(rank, step.into.buffer == Buffer::shared ? step.into : Region());
  // Copies and kernels allow an operand to be the result, but not to be shifted against it.
  if (step.from != step.into && coll::overlap(job_.call(rank), step.from, step.into)) {
    throw Flaw(Property::buffers, "rank {} writes a region that partly overlaps its operand", rank);
  }
  switch (step.kind) {
    case Kind::publish:
    case Kind::take_back: return;
    case Kind::lend:
      read(rank, step.from, left_);
      prepare_publication(rank, Call::shared(0, step.from.run.bytes));
      return write(rank, Call::shared(0, step.from.run.bytes), left_, false);
    case Kind::read:
    case Kind::pull: return write(rank, step.into, fetch(rank, step.peer, step, 0), false);
    case Kind::reduce_from:
      if (step.into.run.bytes == 0) return;
      return write(rank, step.into,
                   fold_peers(rank, step, {0, static_cast<int>(step.peers.size())}), false);
    default: break;
  }
  read(rank, step.from, left_);
  if (step.kind == Kind::copy) return write(rank, step.into, left_, false);
  step.is_local() ? read(rank, step.into, right_) : right_.swap(landed_[rank_step.number]);
  if (step.kind == Kind::reduce_left || step.kind == Kind::append) left_.swap(right_);
  fold(rank, left_, right_);
  write(rank, step.into, left_, false);
}

void SymbolicBuffers::check_results(Order order) const {
  for (int rank = 0; rank < job_.ranks(); ++rank) {
    if (memories_[rank].output.empty()) continue;
    traits(job_.call(rank).op).reduces ? check_reduced(rank, order) : check_moved(rank);
  }
}

void SymbolicBuffers::check_moved(int rank) const {
  const Call& call = job_.call(rank);
  if (is_among_neighbors(call.op)) return check_edges(rank);
  const bool is_from_root = call.op == Op::bcast || family(call.op) == Op::scatter;
  const bool is_addressed = family(call.op) == Op::scatter || family(call.op) == Op::alltoall;
  for (int source = 0; source < call.ranks; ++source) {
    if (is_from_root && source != call.root) continue;
    const Region place =
        is_from_root ? Region{.run = {0, output_bytes(call)}} : call.output_blocks(source);
    const std::size_t first =
        is_addressed ? job_.call(source).blocks_in(Buffer::input, rank, 1).run.offset_bytes : 0;
    check_block(rank, place, source, first);
  }
}

void SymbolicBuffers::check_edges(int rank) const {
  const Call& call = job_.call(rank);
  for (std::size_t i = 0; i < call.neighbors->sources.size(); ++i) {
    const auto [source, number] = call.neighbors->sources[i];
    const Call& theirs = job_.call(source);
    const Region sent = theirs.block_for_neighbor(theirs.neighbors->destination_at({rank, number}));
    check_block(rank, call.block_from_neighbor(i), source, sent.run.offset_bytes);
  }
}

// `place` must hold the source's input from `first_byte` on.
void SymbolicBuffers::check_block(int rank, const Region& place, int source,
                                  std::size_t first_byte) const {
  auto position = static_cast<std::uint32_t>(first_byte / cell_bytes_);
  for_each_cell(rank, place, [&](std::size_t i) {
    if (memories_[rank].output[i] == Cell{position++, Terms::of(source)}) return;
    throw Flaw(Property::delivery, "rank {} ends without rank {}'s data at byte {} of its output",
               rank, source, i * cell_bytes_);
  });
}

void SymbolicBuffers::check_reduced(int rank, Order order) const {
  const Call& call = job_.call(rank);
  const Cells& output = memories_[rank].output;
  const int count = is_scan(call.op) ? scanned_ranks(call.op, rank) : call.ranks;
  const std::size_t first =
      family(call.op) == Op::reduce_scatter ? call.input_blocks(rank).run.offset_bytes : 0;
  for (std::size_t i = 0; i < output.size(); ++i) {
    if (output[i].term == Terms::nothing || output[i].position != first / cell_bytes_ + i) {
      throw Flaw(Property::delivery, "rank {} ends without element {} of its result", rank, i);
    }
    // Neighbouring elements mostly share a term, which is then walked once.
    const auto repeats = [i](const Cells& cells) {
      return i > 0 && cells[i].term == cells[i - 1].term;
    };
    if (call.op != Op::allreduce || rank == 0) {
      if (!repeats(output)) terms_.check(output[i].term, count, order, call);
      continue;
    }
    const Cells& model = memories_[0].output;
    if ((repeats(output) && repeats(model)) || terms_.are_alike(output[i].term, model[i].term))
      continue;
    terms_.check(output[i].term, count, order, call);
    throw Flaw(Property::order, "ranks 0 and {} fold element {} differently", rank, i);
  }
}

}  // namespace copse::analysis
