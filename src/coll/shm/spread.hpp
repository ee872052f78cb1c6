#pragma once

#include "coll/shm/beats.hpp"

namespace copse::coll::shm {

// Bcast and scatter. The root publishes a stream: the vector, or all blocks but its own. Every
// other rank copies out the part that is meant for it and skips the rest. The root is done as soon
// as it has published the last piece.
class Spread : public Beats {
 public:
  Spread(Channel& channel, const Collective& call)
      : Spread(channel, call, stream_bytes(channel, call)) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going([&] { return rank() == call().root ? write() : read(); },
                      [&] { return next_ == count(); });
  }

 protected:
  Spread(Channel& channel, const Collective& call, std::size_t bytes)
      : Beats(channel, call, bytes, usual_piece_bytes(channel, bytes)) {}

  static std::size_t stream_bytes(const Channel& channel, const Collective& call) {
    return call.op == Op::bcast ? call.bytes : (channel.ranks() - 1) * call.bytes;
  }

 private:
  bool write() {
    if (!(call().op == Op::bcast ? try_offer(next_, part(call().output, next_)) : offer_blocks()))
      return false;
    finish(++next_);
    return true;
  }

  bool offer_blocks() const {
    const std::size_t begin = offset_of(next_);
    const std::size_t end = begin + bytes_of(next_);
    const std::size_t gap = std::clamp(call().root * call().bytes, begin, end);
    if (!try_offer(next_, call().input.excerpt(begin, gap - begin), 0,
                   call().input.excerpt(gap + call().bytes, end - gap))) {
      return false;
    }
    keep_own_block();
    return true;
  }

  // A piece at a time, while the readers are busy.
  void keep_own_block() const {
    const std::size_t begin = offset_of(next_);
    if (call().in_place || begin >= call().bytes) return;
    const std::size_t bytes = std::min(bytes_of(next_), call().bytes - begin);
    copy(call().input.excerpt(call().root * call().bytes + begin, bytes),
         call().output.excerpt(begin, bytes));
  }

  bool read() {
    const int blocks_before = call().op == Op::bcast ? 0 : rank() - (rank() > call().root ? 1 : 0);
    const std::size_t first = blocks_before * call().bytes;
    const std::size_t last = first + call().bytes;
    if (next_ == 0 && piece_at(first) > 0) {
      // A root that has another length may never get further, so this is where to find out.
      if (!has_published(call().root, 0)) return false;
      finish(next_ = piece_at(first));
    }

    std::byte* const piece = peek(call().root, next_);
    if (piece == nullptr) return false;
    const std::size_t begin = std::max(first, offset_of(next_));
    const std::size_t end = std::min(last, offset_of(next_ + 1));
    take(piece + (begin - offset_of(next_)), call().output.excerpt(begin - first, end - begin));
    finish(next_ = end == last ? count() : next_ + 1);
    return true;
  }

  std::size_t next_ = 0;
};

}  // namespace copse::coll::shm
