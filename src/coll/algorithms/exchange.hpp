#pragma once

#include "copse/schedule.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Whole elements and, where those divide a cache line, whole lines.
inline std::size_t slice_unit_bytes(const Call& call) {
  return cache_line_bytes % call.element_bytes == 0 ? cache_line_bytes : call.element_bytes;
}

// The longest slice of a block that has at most `most_bytes`.
inline std::size_t slice_within(const Call& call, std::size_t block_bytes, std::size_t most_bytes) {
  if (block_bytes <= most_bytes) return std::max(block_bytes, call.element_bytes);
  const std::size_t unit =
      most_bytes < cache_line_bytes ? call.element_bytes : slice_unit_bytes(call);
  return std::max(most_bytes / unit * unit, call.element_bytes);
}

// The longest block, where all ranks know it.
inline std::size_t longest_block_bytes(const Call& call) {
  const Buffer all = takes_all_blocks(call.op) ? Buffer::input : Buffer::output;
  std::size_t longest = call.bytes;
  for (int rank = 0; traits(call.op).shape == Shape::uneven && rank < call.ranks; ++rank)
    longest = std::max(longest, call.blocks_in(all, rank, 1).run.bytes);
  return longest;
}

// How blocks are cut to pass through shared memory. Each piece has one slice of every block.
struct Pieces {
  // For publications that hold a slice of each of so many `blocks`. Rounds are counted in an int,
  // so an absurdly short slice grows.
  Pieces(const Call& call, std::size_t longest_bytes, int blocks = 1,
         std::size_t most_slice_bytes = most_published_bytes)
      : slice_bytes(slice_within(call, longest_bytes,
                                 std::min(std::max(most_slice_bytes, longest_bytes >> 20),
                                          most_published_bytes / std::max(blocks, 1)))),
        count(static_cast<int>(divide_up(std::max(longest_bytes, slice_bytes), slice_bytes))) {}

  Region slice(const Call& call, const Region& block, int piece) const {
    return call.excerpt(block, piece * slice_bytes, slice_bytes);
  }

  std::size_t slice_bytes;
  int count;
};

// What the executor takes to start, which the flat kernel does without.
constexpr MemoryCost executor_start{.hops = 1};

// Some ranks of one node, and this rank's place among them.
struct Team {
  static Team of_node(const Call& call) {
    return {call.node_ranks(), call.nodes->place_of(call.rank)};
  }

  Ranks ranks;
  int place;
};

// One piece of data goes from some ranks of a team to others, who are given by their places. Each
// sender publishes under one flag: a slice for every receiver but itself, or else one for them all.
// A block that is empty in this piece is not waited for.
class Exchange {
 public:
  enum class Kind : std::uint8_t { personal, common };

  Exchange(const Call& call, Team team, trees::RankRange senders, trees::RankRange receivers,
           Kind kind, std::size_t slice_bytes)
      : call_(call),
        ranks_(team.ranks),
        senders_(senders),
        receivers_(receivers),
        place_(team.place),
        is_personal_(kind == Kind::personal),
        slice_bytes_(slice_bytes) {}

  bool sends() const { return senders_.contains(place_); }
  bool receives() const { return receivers_.contains(place_); }

  // `slice_for` is given a receiver's place.
  void publish(Steps& steps, auto slice_for) const {
    if (!sends() || readers_of(place_) == 0) return;
    Region run{};  // slices that adjoin, here and in the publication, are copied together
    std::size_t run_offset_bytes = 0;
    const auto flush = [&] {
      if (const std::size_t bytes = call_.bytes_of(run); bytes > 0)
        steps.copy(run, Call::shared(run_offset_bytes, bytes));
    };
    const int end = is_personal_ ? receivers_.end() : receivers_.first + 1;
    for (int receiver = receivers_.first; receiver < end; ++receiver) {
      if (is_personal_ && receiver == place_) continue;
      const Region slice = slice_for(receiver);
      const std::size_t offset_bytes = offset_for(place_, receiver);
      if (adjoin(run, slice) && run_offset_bytes + run.run.bytes == offset_bytes) {
        run.run.bytes += slice.run.bytes;
      } else {
        flush();
        run = slice;
        run_offset_bytes = offset_bytes;
      }
    }
    flush();
    steps.publish_slices(ranks_at(receivers_));
  }

  // `slice_from` is given a sender's place. Each rank starts with the next sender, so that they do
  // not all read one rank's memory at once.
  void read(Steps& steps, bool is_previous, auto slice_from) const {
    if (!receives()) return;
    int sender = senders_.first + (place_ + 1) % senders_.size;
    for (int i = 0; i < senders_.size; ++i, ++sender) {
      if (sender == senders_.end()) sender = senders_.first;
      if (sender == place_) continue;
      const Region slice = slice_from(sender);
      if (call_.bytes_of(slice) == 0) continue;
      steps.read(ranks_[sender], source(sender, is_previous), slice);
    }
  }

  // Folds this rank's slices from all senders. Those before it must be receivers too, unless it is
  // the only one.
  void reduce(Steps& steps, bool is_previous, const Region& own, const Region& into) const {
    if (!receives() || (call_.op != Op::barrier && into.run.bytes == 0)) return;
    Source from = source(place_ + 1, is_previous);
    from.is_last_use = is_personal_ || receivers_.size == 1 || ranks_.size() == 2;
    from.gap_bytes = from.offset_bytes > 0 ? slice_bytes_ : 0;
    steps.reduce_from(ranks_at(senders_), from, call_.rank, own, into);
  }

  // Where this rank's slice lies in a sender's publication.
  Source source(int sender, bool is_previous) const {
    return {offset_for(sender, place_), is_previous, is_personal_ || readers_of(sender) == 1};
  }

 private:
  static bool adjoin(const Region& a, const Region& b) {
    return a.is_one_run() && b.is_one_run() && a.buffer == b.buffer &&
           a.run.offset_bytes + a.run.bytes == b.run.offset_bytes;
  }

  Ranks ranks_at(trees::RankRange places) const {
    return ranks_.subspan(places.first, places.size);
  }
  int readers_of(int sender) const {
    return receivers_.size - (receivers_.contains(sender) ? 1 : 0);
  }

  std::size_t offset_for(int sender, int receiver) const {
    if (!is_personal_) return 0;
    const bool is_after_gap = sender >= receivers_.first && sender < receiver;
    return (receiver - receivers_.first - (is_after_gap ? 1 : 0)) * slice_bytes_;
  }

  const Call& call_;
  Ranks ranks_;
  trees::RankRange senders_;
  trees::RankRange receivers_;
  int place_;
  bool is_personal_;
  std::size_t slice_bytes_;
};

}  // namespace copse::coll
