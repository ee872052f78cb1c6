#pragma once

#include "coll/shm/beats.hpp"

namespace copse::coll::shm {

// Gather and allgather(v). Ranks publish their blocks piece by piece, and the root, or every rank,
// copies out each beat's pieces.
class Collect : public Beats {
 public:
  Collect(Channel& channel, const Collective& call)
      : Collect(channel, call, call.longest_block_bytes(channel.ranks())) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool offered = offer();
          return (reads_ && collect()) || offered;
        },
        [&] { return (reads_ ? collected_ : offered_) == count(); });
  }

 private:
  Collect(Channel& channel, const Collective& call, std::size_t longest_bytes)
      : Beats(channel, call, longest_bytes, usual_piece_bytes(channel, longest_bytes)),
        writes_(call.op != Op::gather || channel.rank() != call.root),
        reads_(call.op != Op::gather || channel.rank() == call.root) {}

  datav::View part_of_block(int rank, std::size_t piece) const {
    return part(call().output_block(rank), piece);
  }

  bool offer() {
    if (offered_ == count()) return false;
    const datav::View own = part(call().input, offered_);
    if (writes_ && !try_offer(offered_, own)) return false;
    if (reads_ && !call().in_place) copy(own, part_of_block(rank(), offered_));
    ++offered_;
    if (!reads_) finish(offered_);
    return true;
  }

  // Each rank starts with its neighbour, so that they do not all read one board at once.
  bool collect() {
    if (collected_ == offered_) return false;
    for (; distance_ < ranks(); ++distance_) {
      const int source = ahead(distance_);
      std::byte* const piece = peek(source, collected_);
      if (piece == nullptr) return false;
      take(piece, part_of_block(source, collected_));
    }
    distance_ = 1;
    finish(++collected_);
    return true;
  }

  bool writes_;
  bool reads_;
  int distance_ = 1;
  std::size_t offered_ = 0;
  std::size_t collected_ = 0;
};

}  // namespace copse::coll::shm
