#pragma once

#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

// Alltoallv and alltoallw, and scatterv and gatherv, in which only pairs with the root have blocks.
// Lane d carries every rank's block for the rank d+1 ahead. No length is known to all, so a first
// round finds the longest block, and with it the number of rounds. In place, a rank sets one piece
// of each block aside before any of them is overwritten.
class Exchange : public Pipeline {
 public:
  Exchange(Channel& channel, const Collective& call)
      : Pipeline(channel, call, sizeof longest_bytes_, SharedSegment::chunk_bytes),
        longest_bytes_(call.longest_block_bytes(channel.ranks())) {}

  Progress advance() {
    if (!has_turn() || (is_measuring_ && !measure())) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          return consume() || published;
        },
        [&] { return consumed_.round == count(); });
  }

 private:
  // In a scatterv only the root publishes its longest block, so that no rank waits for any other.
  bool tells_longest(int rank) const { return call().op != Op::scatterv || rank == call().root; }

  bool measure() {
    if (measured_ == 0) {
      const std::size_t own = longest_bytes_;
      if (!tells_longest(rank())) {
        longest_bytes_ = 0;
      } else if (!try_publish(0, {&own, sizeof own})) {
        return false;
      }
      measured_ = 1;
    }
    for (; measured_ < ranks(); ++measured_) {
      if (!tells_longest(ahead(measured_))) continue;
      const std::byte* const theirs = peek(ahead(measured_), 0);
      if (theirs == nullptr) return false;
      std::size_t bytes = 0;
      std::memcpy(&bytes, theirs, sizeof bytes);
      longest_bytes_ = std::max(longest_bytes_, bytes);
    }
    finish(1);
    follow_with(longest_bytes_, usual_piece_bytes(channel(), longest_bytes_), ranks() - 1);
    is_measuring_ = false;
    return true;
  }

  bool has_block(int from, int to) const {
    return !traits(call().op).rooted || (call().op == Op::scatterv ? from : to) == call().root;
  }
  datav::View block_for(int to) const {
    return call().op == Op::gatherv ? call().input : call().input_block(to);
  }
  datav::View block_from(int from) const {
    return call().op == Op::scatterv ? call().output : call().output_block(from);
  }

  // The part of a received block that its sender fills, as far as this rank knows yet.
  datav::View filled_by(int from) const {
    const datav::View block = block_from(from);
    return spare_bytes_.empty() ? block : block.excerpt(0, block.bytes() - spare_bytes_[from]);
  }

  void read_length(int from, std::size_t round) {
    const std::size_t room = block_from(from).bytes();
    const std::size_t spare = room - told_bytes(from, round, room);
    if (spare == 0) return;
    spare_bytes_.resize(ranks());
    spare_bytes_[from] = spare;
  }

  datav::View leaving(int to, std::size_t piece) {
    const datav::View own = part(block_for(to), piece);
    if (!call().in_place || family(call().op) != Op::alltoall) return own;
    const std::size_t piece_bytes = offset_of(1);
    if (std::exchange(piece_set_aside_, piece) != piece) {
      for (int rank = 0; rank < ranks(); ++rank)
        part(block_for(rank), piece)
            .pack(aside_.reserve(ranks() * piece_bytes) + rank * piece_bytes);
    }
    return {aside_.data() + to * piece_bytes, own.bytes()};
  }

  // Even an empty block has a first piece, so that a reader who expects more finds out.
  bool has_piece(const datav::View& block, std::size_t piece) const {
    return piece == 0 || offset_of(piece) < block.bytes();
  }

  bool publish_own() {
    const auto [round, piece, lane] = published_;
    if (round == count()) return false;
    const int target = ahead(lane + 1);
    if (has_block(rank(), target)) {
      const datav::View own = leaving(target, piece);
      if (has_piece(block_for(target), piece) &&
          !try_publish(round, own, block_for(target).bytes()))
        return false;
    }
    if (lane == 0 && has_block(rank(), rank()) && !call().in_place) {
      const datav::View own = part(block_for(rank()), piece);
      copy(own, part(block_from(rank()), piece).excerpt(0, own.bytes()));
    }
    published_.advance(ranks() - 1);
    return true;
  }

  bool consume() {
    const auto [round, piece, lane] = consumed_;
    if (round == published_.round) return false;
    const int source = ahead(ranks() - 1 - lane);
    if (has_block(source, rank()) && has_piece(filled_by(source), piece)) {
      std::byte* const data = peek(source, round);
      if (data == nullptr) return false;
      if (piece == 0) read_length(source, round);
      take(data, part(filled_by(source), piece));
    }
    consumed_.advance(ranks() - 1);
    finish(consumed_.round);
    return true;
  }

  bool is_measuring_ = true;
  std::size_t longest_bytes_;
  int measured_ = 0;  // ranks, from this one on
  Cursor published_;
  Cursor consumed_;
  std::vector<std::size_t> spare_bytes_;  // in each rank's block; empty while there are none
  Scratch aside_;
  std::size_t piece_set_aside_ = std::numeric_limits<std::size_t>::max();
};

}  // namespace copse::coll::shm
