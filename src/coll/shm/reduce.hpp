// The reductions. Ranks publish their vectors piece by piece, and a piece is folded straight from
// their shared segments, always in the canonical order.
#pragma once

#include "coll/shm/canonical_fold.hpp"
#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

class Reducing : public Pipeline {
 protected:
  Reducing(Channel& channel, const Collective& call, std::size_t bytes, std::size_t piece_bytes,
           int lanes = 1)
      : Pipeline(channel, call, bytes, whole_elements(call, bytes, piece_bytes), lanes),
        operands_(is_scan(call.op) ? scanned_ranks(call.op, channel.rank()) : channel.ranks()) {}

  bool gets_result() const {
    return call().op == Op::reduce ? rank() == call().root : operands_ > 0;
  }

  // Whether all operands of a round are published. After a true answer, the next call must be about
  // a new round.
  bool has_operands(std::size_t round) {
    for (; arrived_ < operands_; ++arrived_) {
      if (arrived_ != rank() && !has_published(arrived_, round)) return false;
    }
    arrived_ = 0;
    return true;
  }

  void fold(std::size_t round, const datav::View& input, const datav::View& result) const {
    const auto find = [&,
                       own = channel().packed(input)](trees::RankRange group) -> const std::byte* {
      if (group.size > 1) return nullptr;
      return group.first == rank() ? own : place(group.first, round);
    };
    if (operands_ == 1) {
      if (!call().in_place) result.unpack(find(trees::RankRange{0, 1}));
      return;
    }
    std::byte* const total = result.is_contiguous() ? result.data() : channel().spare_chunk(1);
    CanonicalFold{channel(), *call().reduction, input.bytes(), is_scan(call().op), find}.into(
        total, {0, operands_});
    if (!result.is_contiguous()) result.unpack(total);
  }

  // Only for operands that no other rank folds.
  void hand_back_operands(std::size_t round, std::size_t bytes) const {
    for (int from = 0; from < operands_; ++from) {
      if (from != rank()) channel().hand_back(place(from, round), bytes);
    }
  }

 private:
  static std::size_t whole_elements(const Collective& call, std::size_t bytes,
                                    std::size_t piece_bytes) {
    if (bytes <= piece_bytes) return piece_bytes;
    const std::size_t element_bytes = call.reduction->element_bytes;
    return std::max(piece_bytes - piece_bytes % element_bytes, element_bytes);
  }

  int operands_;  // the ranks from 0 on that make up this one's result
  int arrived_ = 0;
};

// Every rank that gets a result folds all of it: one round's latency, but p vectors to read.
class DirectReduce : public Reducing {
 public:
  DirectReduce(Channel& channel, const Collective& call)
      : Reducing(channel, call, call.bytes, usual_piece_bytes(channel, call.bytes)),
        published_(has_readers() ? 0 : count()) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published =
              published_ < count() && try_publish(published_, part(call().input, published_));
          if (published) ++published_;
          if (finished_ == published_ || (gets_result() && !has_operands(finished_)))
            return published;
          if (gets_result()) {
            fold(finished_, part(call().input, finished_), part(call().output, finished_));
            if (has_one_reader(call().op, ranks()))
              hand_back_operands(finished_, bytes_of(finished_));
          }
          finish(++finished_);
          return true;
        },
        [&] { return finished_ == count(); });
  }

 private:
  bool has_readers() const {
    if (is_scan(call().op)) return rank() + 1 < ranks();
    return call().op == Op::allreduce || rank() != call().root;
  }

  std::size_t published_;
  std::size_t finished_ = 0;
};

// Reduce-scatter. Lane r carries the contributions to rank r's block, so all ranks fold at once.
class ReduceScatter : public Reducing {
 public:
  ReduceScatter(Channel& channel, const Collective& call)
      : ReduceScatter(channel, call, call.longest_block_bytes(channel.ranks())) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          return fold_own() || published;
        },
        [&] { return finished_.round == count(); });
  }

 private:
  ReduceScatter(Channel& channel, const Collective& call, std::size_t longest_bytes)
      : Reducing(channel, call, longest_bytes, usual_piece_bytes(channel, longest_bytes),
                 channel.ranks()) {}

  datav::View contribution(Cursor at) const { return part(call().input_block(at.lane), at.piece); }

  bool publish_own() {
    if (published_.round == count()) return false;
    const datav::View own = contribution(published_);
    if (published_.lane != rank() && own.bytes() > 0 && !try_publish(published_.round, own))
      return false;
    published_.advance(ranks());
    return true;
  }

  bool fold_own() {
    if (finished_.round == published_.round) return false;
    const datav::View own = contribution(finished_);
    if (finished_.lane == rank() && own.bytes() > 0) {
      if (!has_operands(finished_.round)) return false;
      fold(finished_.round, own, part(call().output, finished_.piece));
      hand_back_operands(finished_.round, own.bytes());
    }
    finished_.advance(ranks());
    finish(finished_.round);
    return true;
  }

  Cursor published_;
  Cursor finished_;
};

// Rank r folds pieces r, r+p, ... and publishes their totals where the others publish operands.
// Twice the latency, but a rank reads only two vectors' worth, whatever p is.
class SlicedReduce : public Reducing {
 public:
  // With fewer ranks, a DirectReduce gives the busiest one less to do.
  static bool pays_off(const Channel& channel, Op op, std::size_t bytes) {
    return (op == Op::reduce || op == Op::allreduce) &&
           channel.ranks() > (op == Op::reduce ? 3 : 2) && bytes >= 4 * least_piece_bytes;
  }

  SlicedReduce(Channel& channel, const Collective& call)
      : Reducing(channel, call, call.bytes,
                 std::clamp(divide_up<std::size_t>(call.bytes, channel.ranks()), least_piece_bytes,
                            SharedSegment::chunk_bytes)),
        next_own_(channel.rank()) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          const bool folded = fold_own();
          return consume() || folded || published;
        },
        [&] { return finished_ == count(); });
  }

 private:
  // Reducing this much takes about as long as a round.
  static constexpr std::size_t least_piece_bytes = 2 * kib;

  int folder_of(std::size_t piece) const { return static_cast<int>(piece % ranks()); }

  bool publish_own() {
    if (published_ == count() || (folder_of(published_) != rank() &&
                                  !try_publish(published_, part(call().input, published_)))) {
      return false;
    }
    ++published_;
    return true;
  }

  bool fold_own() {
    if (next_own_ >= count()) return false;
    std::byte* const space = reserve(next_own_);
    if (space == nullptr || !has_operands(next_own_)) return false;
    fold(next_own_, part(call().input, next_own_), {space, bytes_of(next_own_)});
    publish(next_own_);
    hand_back_operands(next_own_, bytes_of(next_own_));
    next_own_ += ranks();
    return true;
  }

  bool consume() {
    if (finished_ == std::min(published_, next_own_)) return false;
    if (gets_result()) {
      const std::byte* const total = peek(folder_of(finished_), finished_);
      if (total == nullptr) return false;
      part(call().output, finished_).unpack(total);
    }
    finish(++finished_);
    return true;
  }

  std::size_t published_ = 0;
  std::size_t next_own_;
  std::size_t finished_ = 0;
};

}  // namespace copse::coll::shm
