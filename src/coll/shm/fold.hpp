// Reduce and allreduce. Ranks publish their vectors piece by piece, and a piece is folded straight
// from their boards, always in the halving order.
#pragma once

#include "coll/shm/beats.hpp"
#include "trees/ordered.hpp"

namespace copse::coll::shm {

class Folding : public Beats {
 protected:
  Folding(Channel& channel, const Collective& call, std::size_t piece_bytes)
      : Beats(channel, call, call.bytes, whole_elements(call, piece_bytes)) {}

  bool gets_result() const { return call().op == Op::allreduce || rank() == call().root; }

  bool try_offer(std::size_t piece) const {
    std::byte* const space = reserve(piece);
    if (space == nullptr) return false;
    part(call().input, piece).pack(space);
    publish(piece);
    return true;
  }

  // Whether all other ranks have published a piece. Once true, it starts afresh for the next one.
  bool has_operands(std::size_t piece) {
    for (; arrived_ < ranks(); ++arrived_) {
      if (arrived_ != rank() && peek(arrived_, piece) == nullptr) return false;
    }
    arrived_ = 0;
    return true;
  }

  void fold(std::size_t piece, const datav::View& result) const {
    const datav::View input = part(call().input, piece);
    std::byte* const own = input.is_contiguous() ? input.data() : channel().spare_chunk(0);
    std::byte* const total = result.is_contiguous() ? result.data() : channel().spare_chunk(1);
    if (!input.is_contiguous()) input.pack(own);
    fold_group({0, ranks()}, piece, own, total, 2);
    if (!result.is_contiguous()) result.unpack(total);
  }

 private:
  static std::size_t whole_elements(const Collective& call, std::size_t piece_bytes) {
    if (call.bytes <= piece_bytes) return piece_bytes;
    const std::size_t element_bytes = call.reduction->element_bytes;
    return std::max(piece_bytes - piece_bytes % element_bytes, element_bytes);
  }

  // `out` is written only by the last operation, so it may be this rank's own operand. Partial
  // results use the spare chunks from `spare` on.
  void fold_group(trees::Group group, std::size_t piece, const std::byte* own, std::byte* out,
                  int spare) const {
    const auto value_of = [&](trees::Group half, int chunk) -> const std::byte* {
      if (half.size == 1) return half.first == rank() ? own : place(half.first, piece);
      fold_group(half, piece, own, channel().spare_chunk(chunk), chunk);
      return channel().spare_chunk(chunk);
    };
    const std::byte* const left = value_of(group.part(0, 2), spare);
    const std::byte* const right = value_of(group.part(1, 2), spare + 1);
    call().reduction->fold(left, right, out, bytes_of(piece));
  }

  int arrived_ = 0;
};

// Every rank that gets the result folds all of it: one beat's latency, but p vectors to read.
class DirectFold : public Folding {
 public:
  DirectFold(Channel& channel, const Collective& call)
      : Folding(channel, call, usual_piece_bytes(call.bytes)),
        offered_(call.op == Op::reduce && channel.rank() == call.root ? count() : 0) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool offered = offered_ < count() && try_offer(offered_);
          if (offered) ++offered_;
          if (finished_ == offered_ || (gets_result() && !has_operands(finished_))) return offered;
          if (gets_result()) fold(finished_, part(call().output, finished_));
          finish(++finished_);
          return true;
        },
        [&] { return finished_ == count(); });
  }

 private:
  std::size_t offered_;
  std::size_t finished_ = 0;
};

// Rank r folds pieces r, r+p, ... and publishes their totals where the others publish operands.
// Twice the latency, but a rank reads only two vectors' worth, whatever p is.
class SlicedFold : public Folding {
 public:
  static bool pays_off(int ranks, std::size_t bytes) {
    return ranks > 2 && bytes >= 4 * least_piece_bytes;
  }

  SlicedFold(Channel& channel, const Collective& call)
      : Folding(channel, call,
                std::clamp(divide_up<std::size_t>(call.bytes, channel.ranks()), least_piece_bytes,
                           Board::chunk_bytes)),
        next_own_(channel.rank()) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool offered = offer();
          const bool folded = fold_own();
          return collect() || folded || offered;
        },
        [&] { return finished_ == count(); });
  }

 private:
  // Folding this much takes about as long as a beat.
  static constexpr std::size_t least_piece_bytes = 2 * kib;

  int folder_of(std::size_t piece) const { return static_cast<int>(piece % ranks()); }

  bool offer() {
    if (offered_ == count() || (folder_of(offered_) != rank() && !try_offer(offered_))) {
      return false;
    }
    ++offered_;
    return true;
  }

  bool fold_own() {
    if (next_own_ >= count()) return false;
    std::byte* const space = reserve(next_own_);
    if (space == nullptr || !has_operands(next_own_)) return false;
    fold(next_own_, {space, bytes_of(next_own_)});
    publish(next_own_);
    next_own_ += ranks();
    return true;
  }

  bool collect() {
    if (finished_ == std::min(offered_, next_own_)) return false;
    if (gets_result()) {
      const std::byte* const total = peek(folder_of(finished_), finished_);
      if (total == nullptr) return false;
      part(call().output, finished_).unpack(total);
    }
    finish(++finished_);
    return true;
  }

  std::size_t offered_ = 0;
  std::size_t next_own_;
  std::size_t finished_ = 0;
};

}  // namespace copse::coll::shm
