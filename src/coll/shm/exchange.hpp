#pragma once

#include <cstring>

#include "coll/shm/beats.hpp"

namespace copse::coll::shm {

// Alltoall in all its forms, and scatterv and gatherv, in which only pairs with the root have
// blocks. Lane d carries every rank's block for the rank d+1 ahead. Where no length is known to
// all, a first beat finds the longest block, and with it the number of beats.
class Exchange : public Beats {
 public:
  Exchange(Channel& channel, const Collective& call)
      : Exchange(channel, call, traits(call.op).shape == Shape::unknown) {}

  Progress advance() {
    if (!has_turn() || (is_measuring_ && !measure())) return Progress::none;
    return keep_going(
        [&] {
          const bool offered = offer();
          return collect() || offered;
        },
        [&] { return collected_.beat == count(); });
  }

 private:
  Exchange(Channel& channel, const Collective& call, bool is_measuring)
      : Beats(channel, call, is_measuring ? sizeof longest_bytes_ : call.bytes,
              usual_piece_bytes(channel, call.bytes), is_measuring ? 1 : channel.ranks() - 1),
        is_measuring_(is_measuring),
        longest_bytes_(call.longest_block_bytes(channel.ranks())) {}

  bool measure() {
    if (measured_ == 0) {
      const std::size_t own = longest_bytes_;
      if (!try_offer(0, {&own, sizeof own})) return false;
      measured_ = 1;
    }
    for (; measured_ < ranks(); ++measured_) {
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

  // Even an empty block has a first piece, so that a reader who expects more finds out.
  bool has_piece(const datav::View& block, std::size_t piece) const {
    return piece == 0 || offset_of(piece) < block.bytes();
  }

  bool offer() {
    const auto [beat, piece, lane] = offered_;
    if (beat == count()) return false;
    const int target = ahead(lane + 1);
    if (has_block(rank(), target) && has_piece(block_for(target), piece) &&
        !try_offer(beat, part(block_for(target), piece), block_for(target).bytes())) {
      return false;
    }
    if (lane == 0 && has_block(rank(), rank()) && !call().in_place) {
      copy(part(block_for(rank()), piece), part(block_from(rank()), piece));
    }
    offered_.advance(ranks() - 1);
    return true;
  }

  bool collect() {
    const auto [beat, piece, lane] = collected_;
    if (beat == offered_.beat) return false;
    const int source = ahead(ranks() - 1 - lane);
    if (has_block(source, rank()) && has_piece(block_from(source), piece)) {
      std::byte* const data = peek(source, beat, block_from(source).bytes());
      if (data == nullptr) return false;
      take(data, part(block_from(source), piece));
    }
    collected_.advance(ranks() - 1);
    finish(collected_.beat);
    return true;
  }

  bool is_measuring_;
  std::size_t longest_bytes_;
  int measured_ = 0;  // ranks, from this one on
  Cursor offered_;
  Cursor collected_;
};

}  // namespace copse::coll::shm
