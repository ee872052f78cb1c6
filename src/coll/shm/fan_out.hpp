#pragma once

#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

// Bcast and scatter. The root publishes a stream: the vector, or all blocks but its own. Every
// other rank copies out the part that is meant for it and skips the rest. The root is done as soon
// as it has published the last piece.
class FanOut : public Pipeline {
 public:
  FanOut(Channel& channel, const Collective& call)
      : FanOut(channel, call, stream_bytes(channel, call.op, call.bytes)) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going([&] { return rank() == call().root ? write() : read(); },
                      [&] { return next_ == count(); });
  }

 protected:
  FanOut(Channel& channel, const Collective& call, std::size_t bytes)
      : Pipeline(channel, call, bytes, usual_piece_bytes(channel, bytes)),
        block_bytes_(call.bytes) {}

  static std::size_t stream_bytes(const Channel& channel, Op op, std::size_t block_bytes) {
    return op == Op::bcast ? block_bytes : (channel.ranks() - 1) * block_bytes;
  }

  // On a reader, this is the root's length only once read_root_length() has returned true.
  std::size_t block_bytes() const { return block_bytes_; }

  // False until the root has published its first round, which tells a scatter's length.
  bool read_root_length() {
    if (!has_published(call().root, 0)) return false;
    if (call().op == Op::scatter) block_bytes_ = told_bytes(call().root, 0, call().bytes);
    return true;
  }

 private:
  bool write() {
    if (!(call().op == Op::bcast ? try_publish(next_, part(call().output, next_))
                                 : publish_blocks()))
      return false;
    finish(++next_);
    return true;
  }

  bool publish_blocks() const {
    const std::size_t begin = offset_of(next_);
    const std::size_t end = begin + bytes_of(next_);
    const std::size_t gap = std::clamp(call().root * call().bytes, begin, end);
    if (!try_publish(next_, call().input.excerpt(begin, gap - begin), call().bytes,
                     call().input.excerpt(gap + call().bytes, end - gap))) {
      return false;
    }
    keep_own_block();
    return true;
  }

  // The root copies its own block a piece at a time, while the readers are busy.
  void keep_own_block() const {
    const std::size_t begin = offset_of(next_);
    if (call().in_place || begin >= call().bytes) return;
    const std::size_t bytes = std::min(bytes_of(next_), call().bytes - begin);
    copy(call().input.excerpt(call().root * call().bytes + begin, bytes),
         call().output.excerpt(begin, bytes));
  }

  bool read() {
    if (next_ == 0 && !read_root_length()) return false;
    const int blocks_before = call().op == Op::bcast ? 0 : rank() - (rank() > call().root ? 1 : 0);
    const std::size_t first = blocks_before * block_bytes_;
    const std::size_t last = first + block_bytes_;
    if (next_ == 0) {
      const std::size_t bytes = stream_bytes(channel(), call().op, block_bytes_);
      cut(bytes, usual_piece_bytes(channel(), bytes));
      if (piece_at(first) > 0) finish(next_ = piece_at(first));
    }

    std::byte* const piece = peek(call().root, next_);
    if (piece == nullptr) return false;
    const std::size_t begin = std::max(first, offset_of(next_));
    const std::size_t end = std::min(last, offset_of(next_ + 1));
    take(piece + (begin - offset_of(next_)), call().output.excerpt(begin - first, end - begin));
    finish(next_ = end == last ? count() : next_ + 1);
    return true;
  }

  std::size_t block_bytes_;
  std::size_t next_ = 0;
};

}  // namespace copse::coll::shm
