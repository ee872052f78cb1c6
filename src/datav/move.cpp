#include "datav/move.hpp"

#include <algorithm>

#include "datav/copier.hpp"

namespace copse::datav {
namespace {

std::ptrdiff_t times(std::size_t count, std::ptrdiff_t stride) {
  return static_cast<std::ptrdiff_t>(count) * stride;
}

void for_each_row(const Move& move, int depth, std::byte* to, const std::byte* from, auto visit) {
  if (depth == 0) return visit(to, from);
  const std::ptrdiff_t to_stride = move.to.strides[depth - 1];
  const std::ptrdiff_t from_stride = move.from.strides[depth - 1];
  const auto loop = [&](auto step) {
    for (std::size_t left = move.counts[depth - 1]; left > 0; --left) {
      step(to, from);
      to = displace(to, to_stride);
      from = displace(from, from_stride);
    }
  };
  if (depth == 1) return loop(visit);
  loop([&](std::byte* target, const std::byte* source) {
    for_each_row(move, depth - 1, target, source, visit);
  });
}

// Some of the repeats of the outermost level or, if there is none, some bytes of the row.
Move slab(Move move, std::size_t first, std::size_t count) {
  const int level = move.depth - 1;
  for (Move::Side* const side : {&move.from, &move.to})
    side->start += times(first, level < 0 ? 1 : side->strides[level]);
  (level < 0 ? move.row_bytes : move.counts[level]) = count;
  if (level >= 0 && count == 1) --move.depth;
  return move;
}

void split_into(const Move& move, std::size_t most_bytes, std::size_t grain_bytes,
                std::vector<Move>& parts) {
  if (move.bytes() <= std::max(most_bytes, grain_bytes)) return parts.push_back(move);
  const std::size_t count = move.depth == 0 ? move.row_bytes : move.counts[move.depth - 1];
  const std::size_t step = move.depth == 0
                               ? std::max(most_bytes - most_bytes % grain_bytes, grain_bytes)
                               : std::max<std::size_t>(most_bytes / (move.bytes() / count), 1);
  for (std::size_t first = 0; first < count; first += step)
    split_into(slab(move, first, std::min(step, count - first)), most_bytes, grain_bytes, parts);
}

}  // namespace

void Move::repeat(std::size_t count, std::ptrdiff_t from_stride, std::ptrdiff_t to_stride) {
  if (count == 1) return;
  std::size_t& last = depth == 0 ? row_bytes : counts[depth - 1];
  const auto end_of = [&](const Side& side) {
    return times(last, depth == 0 ? 1 : side.strides[depth - 1]);
  };
  if (from_stride == end_of(from) && to_stride == end_of(to)) {
    last *= count;
    return;
  }
  counts.at(depth) = count;
  from.strides[depth] = from_stride;
  to.strides[depth] = to_stride;
  ++depth;
}

std::size_t Move::bytes() const {
  std::size_t all = row_bytes;
  for (int level = 0; level < depth; ++level) all *= counts[level];
  return all;
}

Move::Side Move::packed_at(const void* place) const {
  Side side;
  auto stride = static_cast<std::ptrdiff_t>(row_bytes);
  for (int level = 0; level < depth; ++level)
    side.strides[level] = std::exchange(stride, times(counts[level], stride));
  return side.placed_at(place);
}

Layout Move::layout_of(const Side& side) const {
  Layout layout = Layout::contiguous(row_bytes);
  for (int level = 0; level < depth; ++level)
    layout = Layout::strided({counts[level], side.strides[level]}, layout);
  return layout;
}

std::vector<Move> Move::split(std::size_t most_bytes, std::size_t grain_bytes) const {
  std::vector<Move> parts;
  split_into(*this, most_bytes, grain_bytes, parts);
  return parts;
}

std::vector<Move> packing_moves(const View& view, std::byte* packed) {
  std::vector<Move> moves;
  view.for_each_stripe([&](const std::byte* first, const Stripe& stripe) {
    Move& move = moves.emplace_back(Move::of(first, packed, stripe.chunk_bytes));
    move.repeat(stripe.repeat.count, stripe.repeat.stride_bytes, times(stripe.chunk_bytes, 1));
    packed += move.bytes();
  });
  return moves;
}

void copy(const Move& move) {
  with_copier(move.row_bytes, [&](auto copier) {
    for_each_row(move, move.depth, move.to.data(), move.from.data(), copier);
  });
}

void fold(const Move& move, const Reduction& reduction) {
  for_each_row(
      move, move.depth, move.to.data(), move.from.data(),
      [&](std::byte* to, const std::byte* from) { reduction.fold(to, from, to, move.row_bytes); });
}

}  // namespace copse::datav
