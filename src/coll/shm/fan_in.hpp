#pragma once

#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

// Gather and allgather(v). Ranks publish their blocks piece by piece, and the root, or every rank,
// copies out each round's pieces.
class FanIn : public Pipeline {
 public:
  FanIn(Channel& channel, const Collective& call)
      : FanIn(channel, call, call.longest_block_bytes(channel.ranks())) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          return (reads_ && consume()) || published;
        },
        [&] { return (reads_ ? consumed_ : published_) == count(); });
  }

 private:
  FanIn(Channel& channel, const Collective& call, std::size_t longest_bytes)
      : Pipeline(channel, call, longest_bytes, usual_piece_bytes(channel, longest_bytes)),
        writes_(call.op != Op::gather || channel.rank() != call.root),
        reads_(call.op != Op::gather || channel.rank() == call.root) {}

  datav::View part_of_block(int rank, std::size_t piece) const {
    return part(call().output_block(rank), piece);
  }

  bool publish_own() {
    if (published_ == count()) return false;
    const datav::View own = part(call().input, published_);
    if (writes_ && !try_publish(published_, own, call().bytes)) return false;
    if (reads_ && !call().in_place) copy(own, part_of_block(rank(), published_));
    ++published_;
    if (!reads_) finish(published_);
    return true;
  }

  // Each rank starts with its neighbour, so that they do not all read one shared segment at once.
  bool consume() {
    if (consumed_ == published_) return false;
    for (; distance_ < ranks(); ++distance_) {
      const int source = ahead(distance_);
      if (!has_published(source, consumed_)) return false;
      call().op == Op::gather ? take_told(source)
                              : take(place(source, consumed_), part_of_block(source, consumed_));
    }
    distance_ = 1;
    finish(++consumed_);
    return true;
  }

  // The senders have cut their blocks by their own length, so the root follows the first. The
  // others may differ from that one only where all take a single round.
  void take_told(int source) {
    const std::size_t bytes = told_bytes(source, consumed_, call().bytes);
    if (bytes != total_bytes() && consumed_ == 0 && distance_ == 1) {
      if (!call().in_place) copy(call().input, call().output_block(rank()));
      cut(bytes, usual_piece_bytes(channel(), bytes));
      published_ = count();
    }
    if (bytes != total_bytes() && std::max(bytes, total_bytes()) > SharedSegment::chunk_bytes)
      report_mismatch(source, call().op, total_bytes(), rank());
    take(channel().place(source, absolute(consumed_), bytes),
         part(call().output_block(source).excerpt(0, bytes), consumed_));
  }

  bool writes_;
  bool reads_;
  int distance_ = 1;
  std::size_t published_ = 0;
  std::size_t consumed_ = 0;
};

}  // namespace copse::coll::shm
