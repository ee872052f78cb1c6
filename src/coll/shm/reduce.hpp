// The reductions. Ranks publish their vectors piece by piece, and a piece is folded straight from
// their shared segments, always in the canonical order.
#pragma once

#include "coll/shm/batches.hpp"
#include "coll/shm/canonical_fold.hpp"
#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

// Folds one piece from each of the first `operands` ranks. `piece_of` finds the other ranks'
// pieces.
inline void fold_pieces(const Channel& channel, const Collective& call, int operands,
                        const datav::View& input, const datav::View& result, auto piece_of) {
  const auto find = [&, own = channel.packed(input)](trees::RankRange group) -> const std::byte* {
    if (group.size > 1) return nullptr;
    return group.first == channel.rank() ? own : piece_of(group.first);
  };
  if (operands == 1) {
    if (!call.in_place) result.unpack(find(trees::RankRange{0, 1}));
    return;
  }
  std::byte* const total = result.is_contiguous() ? result.data() : channel.spare_chunk(1);
  CanonicalFold{channel, *call.reduction, input.bytes(), is_scan(call.op), find}.into(
      total, {0, operands});
  if (!result.is_contiguous()) result.unpack(total);
}

// For pieces that no other rank reads.
inline void hand_back_pieces(const Channel& channel, int operands, std::size_t bytes,
                             auto piece_of) {
  for (int from = 0; from < operands; ++from) {
    if (from != channel.rank()) channel.hand_back(piece_of(from), bytes);
  }
}

// Every rank that gets a result folds all of it: one round's latency, but p vectors to read.
class DirectReduce : public Pipeline {
 public:
  DirectReduce(Channel& channel, const Collective& call)
      : Pipeline(channel, call, call.bytes, piece_bytes(channel, call)),
        operands_(is_scan(call.op) ? scanned_ranks(call.op, channel.rank()) : channel.ranks()),
        published_(has_readers() ? 0 : count()) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published =
              published_ < count() && try_publish(published_, part(call().input, published_));
          if (published) ++published_;
          if (finished_ == published_ || (gets_result() && !fold())) return published;
          finish(++finished_);
          return true;
        },
        [&] { return finished_ == count(); });
  }

 private:
  static std::size_t piece_bytes(const Channel& channel, const Collective& call) {
    const std::size_t usual = usual_piece_bytes(channel, call.bytes);
    return call.bytes <= usual ? usual : usual - usual % call.reduction->element_bytes;
  }

  bool has_readers() const {
    if (is_scan(call().op)) return rank() + 1 < ranks();
    return call().op == Op::allreduce || rank() != call().root;
  }
  bool gets_result() const {
    return call().op == Op::reduce ? rank() == call().root : operands_ > 0;
  }

  bool fold() {
    for (; arrived_ < operands_; ++arrived_) {
      if (arrived_ != rank() && !has_published(arrived_, finished_)) return false;
    }
    arrived_ = 0;
    const auto piece_of = [&](int from) { return place(from, finished_); };
    fold_pieces(channel(), call(), operands_, part(call().input, finished_),
                part(call().output, finished_), piece_of);
    if (has_one_reader(call().op, ranks()))
      hand_back_pieces(channel(), operands_, bytes_of(finished_), piece_of);
    return true;
  }

  int operands_;  // the ranks from 0 on that make up this one's result
  int arrived_ = 0;
  std::size_t published_;
  std::size_t finished_ = 0;
};

class ReduceScatter : public BlockBatches {
 public:
  ReduceScatter(Channel& channel, const Collective& call) : BlockBatches(channel, call) {}

  Progress advance() {
    return BlockBatches::advance([&](std::size_t batch) {
      const datav::View own = part(call().input_block(rank()), batch);
      if (own.bytes() == 0) return true;
      if (!visit_published(arrived_, flag_round(batch), [](int) {})) return false;
      const auto piece_of = [&](int from) { return slice_from(from, batch); };
      fold_pieces(channel(), call(), ranks(), own, part(call().output, batch), piece_of);
      hand_back_pieces(channel(), ranks(), own.bytes(), piece_of);
      return true;
    });
  }

 private:
  int arrived_ = 0;
};

// A reduce-scatter and an allgather of each batch. Rank r folds slice r of all ranks, and publishes
// the total in the batch's second round, in the place of its own operand. Twice the latency of a
// DirectReduce, but a rank copies or folds only three vectors' worth, whatever p is.
class SlicedReduce : public Batches {
 public:
  // With fewer ranks or bytes, a DirectReduce gives the busiest one less to do (bench/race).
  static bool pays_off(const Channel& channel, Op op, std::size_t bytes) {
    return (op == Op::reduce || op == Op::allreduce) &&
           channel.ranks() > (op == Op::reduce ? 3 : 2) && bytes >= 8 * kib;
  }

  SlicedReduce(Channel& channel, const Collective& call)
      : SlicedReduce(channel, call, slice_bytes(channel.ranks(), call)) {}

  Progress advance() {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          const bool folded = fold_own();
          return consume() || folded || published;
        },
        [&] { return consumed_ == count(); });
  }

 private:
  // A shorter slice would be mostly the cost of its flag. So up to 256 ranks fold at once.
  static constexpr std::size_t least_slice_bytes = 512;

  SlicedReduce(Channel& channel, const Collective& call, std::size_t slice_bytes)
      : SlicedReduce(
            channel, call, slice_bytes,
            std::min<std::size_t>(channel.ranks(), most_bytes / slice_bytes) * slice_bytes) {}
  SlicedReduce(Channel& channel, const Collective& call, std::size_t slice_bytes,
               std::size_t batch_bytes)
      : Batches(channel, call, call.bytes, batch_bytes, batch_bytes, 2),
        slice_bytes_(slice_bytes) {}

  // One batch holds the vector if it can.
  static std::size_t slice_bytes(std::size_t ranks, const Collective& call) {
    const std::size_t even = divide_up(call.bytes, ranks) + cache_line_bytes - 1;
    return round_down(std::clamp(std::min(even, most_bytes / ranks), least_slice_bytes,
                                 SharedSegment::chunk_bytes),
                      call.reduction->element_bytes);
  }

  datav::View slice(const datav::View& vector, std::size_t batch, int folder) const {
    const datav::View whole = part(vector, batch);
    const std::size_t offset = std::min(folder * slice_bytes_, whole.bytes());
    return whole.excerpt(offset, std::min(slice_bytes_, whole.bytes() - offset));
  }
  std::byte* slice_of(int rank, std::size_t batch, int folder) const {
    return place(rank, batch) + folder * slice_bytes_;
  }
  int folders(std::size_t batch) const {
    return static_cast<int>(divide_up(part(call().input, batch).bytes(), slice_bytes_));
  }

  bool publish_own() {
    if (published_ == count() || reserve(published_) == nullptr) return false;
    for (int folder = 0, end = folders(published_); folder < end; ++folder) {
      if (folder == rank()) continue;
      channel().writer().write(slice_of(rank(), published_, folder),
                               slice(call().input, published_, folder));
    }
    publish(flag_round(published_++));
    return true;
  }

  bool fold_own() {
    if (folded_ == published_) return false;
    if (rank() < folders(folded_)) {
      if (!visit_published(arrived_, flag_round(folded_), [](int) {})) return false;
      const datav::View own = slice(call().input, folded_, rank());
      const auto piece_of = [&](int from) { return slice_of(from, folded_, rank()); };
      fold_pieces(channel(), call(), ranks(), own, {piece_of(rank()), own.bytes()}, piece_of);
      publish(first_round(folded_) + 1);
      hand_back_pieces(channel(), ranks(), own.bytes(), piece_of);
    }
    ++folded_;
    return true;
  }

  // Each rank starts with another total, so that they do not all read one segment at once.
  bool consume() {
    if (consumed_ == folded_) return false;
    const int totals = call().op == Op::allreduce || rank() == call().root ? folders(consumed_) : 0;
    for (; taken_ < totals; ++taken_) {
      const int folder = (rank() + taken_) % totals;
      if (!has_published(folder, first_round(consumed_) + 1)) return false;
      slice(call().output, consumed_, folder).unpack(slice_of(folder, consumed_, folder));
    }
    taken_ = 0;
    finish(first_round(++consumed_));
    return true;
  }

  std::size_t slice_bytes_;
  std::size_t published_ = 0;
  std::size_t folded_ = 0;
  std::size_t consumed_ = 0;
  int arrived_ = 0;
  int taken_ = 0;
};

}  // namespace copse::coll::shm
