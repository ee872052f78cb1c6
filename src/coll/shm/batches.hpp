#pragma once

#include <bit>

#include "coll/shm/pipeline.hpp"

namespace copse::coll::shm {

// A collective in which every rank has something for every other. It goes in batches. In each, a
// rank publishes a slice for each reader under one sequence number, so all ranks work at once, and
// each flag that a rank polls brings it data.
//
// A batch takes several rounds, whose chunks lie in a row.
class Batches : public Machine {
 public:
  // Two batches fit in a segment, so that one can fill while the other is read.
  static constexpr std::size_t most_bytes = sizeof(SharedSegment::chunks) / 2;

 protected:
  // Covers `bytes` in steps of `step_bytes`, each a batch that has room for `room_bytes`.
  Batches(Channel& channel, const Collective& call, std::size_t bytes, std::size_t step_bytes,
          std::size_t room_bytes, std::size_t least_rounds = 1)
      : Machine(channel, call.op, call.root, call.bytes),
        call_(call),
        step_bytes_(step_bytes),
        room_bytes_(room_bytes),
        count_(divide_up(bytes, step_bytes)),
        rounds_each_(std::bit_ceil(
            std::max(divide_up(room_bytes, channel.most_piece_bytes()), least_rounds))) {}

  // Slices are whole elements and, if they can be, whole cache lines.
  static std::size_t round_down(std::size_t bytes, std::size_t element_bytes) {
    const bool has_lines = bytes >= cache_line_bytes && cache_line_bytes % element_bytes == 0;
    return std::max(bytes - bytes % (has_lines ? cache_line_bytes : element_bytes), element_bytes);
  }

  // A batch starts at a multiple of its rounds, so that it never wraps round the chunks.
  bool has_turn() {
    if (has_started()) return true;
    if (!Machine::has_turn()) return false;
    skipped_rounds_ = -absolute(0) % rounds_each_;
    return true;
  }

  const Collective& call() const { return call_; }
  std::size_t count() const { return count_; }
  std::size_t step_bytes() const { return step_bytes_; }
  std::size_t first_round(std::size_t batch) const {
    return skipped_rounds_ + batch * rounds_each_;
  }
  // The round whose sequence number announces a batch. Every call's first is in round 0, where a
  // rank that is in another call will see it.
  std::size_t flag_round(std::size_t batch) const { return batch == 0 ? 0 : first_round(batch); }

  // Empty beyond the end of a view that is shorter than the longest.
  datav::View part(const datav::View& view, std::size_t batch) const {
    const std::size_t offset = std::min(batch * step_bytes_, view.bytes());
    return view.excerpt(offset, std::min(step_bytes_, view.bytes() - offset));
  }

  std::byte* place(int rank, std::size_t batch) const {
    return channel().place(rank, absolute(first_round(batch)), room_bytes_);
  }

  // Where this rank may write a batch, or null while others still read what was there.
  std::byte* reserve(std::size_t batch) const {
    return channel().has_room(absolute(first_round(batch + 1) - 1), room_bytes_)
               ? place(rank(), batch)
               : nullptr;
  }

  // Visits the other ranks as they publish a round, from the next rank on, so that not all read one
  // segment at once. True once it has visited all, and the next call must then be about a new
  // round.
  bool visit_published(int& visited, std::size_t round, auto visit) const {
    for (; visited + 1 < ranks(); ++visited) {
      if (!has_published(ahead(visited + 1), round)) return false;
      visit(ahead(visited + 1));
    }
    visited = 0;
    return true;
  }

 private:
  const Collective& call_;
  std::size_t step_bytes_;
  std::size_t room_bytes_;
  std::size_t count_;
  std::size_t rounds_each_;
  std::size_t skipped_rounds_ = 0;
};

// Alltoall and reduce-scatter. A batch has a slice of the block for each other rank.
class BlockBatches : public Batches {
 public:
  // Whether a batch has room for an element for each rank.
  static constexpr bool fits(int ranks, std::size_t element_bytes) {
    return (ranks - 1) * element_bytes <= most_bytes;
  }

 protected:
  BlockBatches(Channel& channel, const Collective& call)
      : BlockBatches(channel, call, call.longest_block_bytes(channel.ranks())) {}

  // `consume` is given each batch in turn, once this rank has published its own.
  Progress advance(auto consume) {
    if (!has_turn()) return Progress::none;
    return keep_going(
        [&] {
          const bool published = publish_own();
          if (consumed_ == published_ || !consume(consumed_)) return published;
          finish(first_round(++consumed_));
          return true;
        },
        [&] { return consumed_ == count(); });
  }

  std::byte* slice_from(int source, std::size_t batch) const {
    return place(source, batch) + position(source, rank()) * step_bytes();
  }

 private:
  BlockBatches(Channel& channel, const Collective& call, std::size_t longest_bytes)
      : BlockBatches(channel, call, longest_bytes, slice_bytes(channel, call, longest_bytes)) {}
  BlockBatches(Channel& channel, const Collective& call, std::size_t longest_bytes,
               std::size_t slice_bytes)
      : Batches(channel, call, longest_bytes, slice_bytes, (channel.ranks() - 1) * slice_bytes) {}

  static std::size_t slice_bytes(const Channel& channel, const Collective& call,
                                 std::size_t longest_bytes) {
    const std::size_t most =
        std::min(most_bytes / (channel.ranks() - 1), usual_piece_bytes(channel, longest_bytes));
    if (longest_bytes <= most) return longest_bytes;
    return round_down(most, call.reduction != nullptr ? call.reduction->element_bytes : 1);
  }

  static std::size_t position(int source, int target) { return target - (target > source ? 1 : 0); }

  bool publish_own() {
    std::byte* const space = published_ < count() ? reserve(published_) : nullptr;
    if (space == nullptr) return false;
    for (int distance = 1; distance < ranks(); ++distance) {
      const int target = ahead(distance);
      channel().writer().write(space + position(rank(), target) * step_bytes(),
                               part(call().input_block(target), published_));
    }
    publish(flag_round(published_));
    if (call().op == Op::alltoall && !call().in_place) {
      copy(part(call().input_block(rank()), published_),
           part(call().output_block(rank()), published_));
    }
    ++published_;
    return true;
  }

  std::size_t published_ = 0;
  std::size_t consumed_ = 0;
};

// In place it needs no room, since a slice has been published before it is overwritten.
class Alltoall : public BlockBatches {
 public:
  Alltoall(Channel& channel, const Collective& call) : BlockBatches(channel, call) {}

  Progress advance() {
    return BlockBatches::advance([&](std::size_t batch) {
      return visit_published(visited_, flag_round(batch), [&](int source) {
        const datav::View target = part(call().output_block(source), batch);
        target.unpack(slice_from(source, batch));
        channel().hand_back(slice_from(source, batch), target.bytes());
      });
    });
  }

 private:
  int visited_ = 0;
};

}  // namespace copse::coll::shm
