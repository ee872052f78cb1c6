#pragma once

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "base/immovable.hpp"
#include "base/machine.hpp"
#include "base/scratch.hpp"
#include "coll/shm/chunk_writer.hpp"
#include "coll/shm/node_tree.hpp"
#include "coll/shm/shared_segment.hpp"

namespace copse::coll::shm {

// One rank's hold on the shared segments of a communicator. The communicator's collectives use the
// channel one after another, in the order of their turn numbers. Rounds are counted from the
// channel's opening.
class Channel : Immovable {
 public:
  // Claiming more takes longer than a short call waits (bench/race).
  static constexpr std::size_t most_claimed_bytes = kib;

  // Ranks may differ only in the first.
  struct Options {
    bool hands_lines_back = is_slow_to_rewrite_lines();
    bool is_lenient = false;  // a reader may have more room for a block than its writer tells of
    bool is_crowded = false;  // the ranks outnumber their cores
  };

  // `localities` has an entry for each rank.
  Channel(int rank, std::span<const Locality> localities, Options options);
  ~Channel();

  // Attaches the ranks' shared segments, and lets the first collective have its turn. Until then
  // the channel has no doorbell either.
  void open(std::span<SharedSegment* const> segments);

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  bool is_lenient() const { return is_lenient_; }
  SharedSegment& own() const { return *own_; }
  Doorbell& doorbell() const { return *doorbell_; }
  std::size_t most_piece_bytes() const { return SharedSegment::chunk_bytes << is_pair_; }
  ChunkWriter& writer() { return writer_; }
  // Null unless there are too many ranks for all to read all.
  const NodeTree* node_tree() const { return node_tree_.get(); }

  std::uint64_t take_turn_number() { return next_turn_++; }
  bool is_turn_of(std::uint64_t turn_number) const {
    return current_turn_.load(std::memory_order_acquire) == turn_number;
  }
  void end_turn(std::uint64_t turn_number) {
    current_turn_.store(turn_number + 1, std::memory_order_release);
  }

  SharedSegment::Slot& slot(int rank, std::uint64_t round) const {
    return members_[rank].segment->slots[round % SharedSegment::slot_count];
  }

  // Where a rank's piece of `bytes` lies.
  std::byte* place(int rank, std::uint64_t round, std::size_t bytes) const {
    if (bytes <= SharedSegment::inline_bytes) return slot(rank, round).payload.data();
    const std::uint64_t chunk = round << is_pair_;
    const auto traded = static_cast<int>(chunk / SharedSegment::chunk_count & is_pair_);
    return &members_[rank ^ traded]
                .segment->chunks[chunk % SharedSegment::chunk_count * SharedSegment::chunk_bytes];
  }

  // Whether this rank may write its piece of a round: all ranks have finished with what its slot or
  // chunk held before.
  bool has_room(std::uint64_t round, std::size_t bytes) {
    return have_all_finished(end_of_last_use(round, bytes));
  }
  // As has_room, for all that a new collective publishes, which must also have its turn at once.
  bool has_room_now(std::size_t bytes) {
    const std::uint64_t later_rounds =
        (std::max<std::size_t>(bytes, 1) - 1) / SharedSegment::chunk_bytes;
    return is_turn_of(next_turn_) &&
           has_room(own_->finished.load(std::memory_order_relaxed) + later_rounds, bytes);
  }
  // As has_room, if only this rank's neighbours in the node tree have read its rounds from `since`
  // on.
  bool has_room_among_neighbors(std::uint64_t round, std::size_t bytes, std::uint64_t since);

  // These two record progress that follows from a protocol. They save a read of a rank's
  // `finished`, which would cost both ranks a miss.
  void note_finished(int rank, std::uint64_t end) {
    members_[rank].finished = std::max(members_[rank].finished, end);
  }
  void note_all_finished(std::uint64_t end) { slowest_ = std::max(slowest_, end); }

  // Records that the rounds from `first` to `end` go along the node tree. Returns where the
  // unbroken run of such rounds starts.
  std::uint64_t note_tree_rounds(std::uint64_t first, std::uint64_t end) {
    if (std::exchange(tree_rounds_end_, end) != first) tree_rounds_since_ = first;
    return tree_rounds_since_;
  }

  // For a short piece: takes the lines of its later place from their last readers now, while this
  // rank would only wait. A store does that, and a prefetch does not (20% on bench/race).
  void claim(std::uint64_t round, std::size_t bytes) {
    if (bytes > most_claimed_bytes || !has_room(round, bytes)) return;
    touch_lines(slot(rank_, round).payload.data(), 1);
    if (bytes > SharedSegment::inline_bytes) touch_lines(place(rank_, round, bytes), bytes);
  }

  // For bytes of a long piece that this rank has read and no other will. It may overwrite them,
  // which speeds up their next writer on some processors.
  void hand_back(std::byte* read, std::size_t bytes) const {
    if (bytes > most_claimed_bytes && hands_lines_back_) touch_lines(read, bytes);
  }

  // A view's bytes in one run: its own, or else a copy in the first spare chunk.
  const std::byte* packed(const datav::View& view) const {
    if (view.is_contiguous()) return view.data();
    view.pack(spare_chunk(0));
    return spare_chunk(0);
  }

  // One of a few chunks of private memory, for partial results.
  std::byte* spare_chunk(int number) const { return spare_.data() + number * most_piece_bytes(); }

 private:
  struct Member {
    SharedSegment* segment = nullptr;
    std::uint64_t finished = 0;  // a lower bound on `segment->finished`
  };

  static void touch_lines(std::byte* first, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += cache_line_bytes) first[at] = {};
  }
  std::uint64_t end_of_last_use(std::uint64_t round, std::size_t bytes) const {
    const std::uint64_t depth = bytes <= SharedSegment::inline_bytes
                                    ? SharedSegment::slot_count
                                    : SharedSegment::chunk_count >> is_pair_;
    return std::max(round + 1, depth) - depth;
  }
  bool have_all_finished(std::uint64_t end) { return slowest_ >= end || poll_all_finished(end); }
  bool poll_all_finished(std::uint64_t end);
  static bool has_finished(Member& member, std::uint64_t end);

  std::vector<Member> members_;
  SharedSegment* own_ = nullptr;
  Doorbell* doorbell_ = nullptr;
  int rank_;
  int ranks_;
  std::uint64_t next_turn_ = 1;
  // Released by a collective that ends, and acquired by the next, which another thread may advance.
  std::atomic<std::uint64_t> current_turn_{0};
  std::uint64_t slowest_ = 0;  // no rank's `finished` is lower
  // 1 or 0. Two ranks take their chunks two at a time, and trade them after every lap, so that each
  // writes the lines that it has read. Either gains up to 20% on bench/race.
  std::uint64_t is_pair_;
  bool hands_lines_back_;
  bool is_lenient_;
  std::uint64_t tree_rounds_since_ = 0;
  std::uint64_t tree_rounds_end_ = 0;
  std::unique_ptr<const NodeTree> node_tree_;
  ChunkWriter writer_;
  Scratch spare_;
};

}  // namespace copse::coll::shm
