#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <span>

#include "base/machine.hpp"
#include "node/chunk_writer.hpp"
#include "node/directory.hpp"
#include "node/ring_buffer.hpp"
#include "node/traded_chunks.hpp"

namespace copse::node {

// One rank's end of the shared memory of a communicator's ranks in this node, which it names by
// their places. In each round a rank may publish some data, for readers of its choice. Only those
// have to acknowledge it before the memory is reused.
//
// The communicator's calls use the channel one after another, each in its Turn.
class Channel : Immovable {
 public:
  // Two of the longest publications fit in a ring buffer. Four times that gains only 2%
  // (bench/race).
  static constexpr std::size_t most_bytes = RingBuffer::most_bytes / 2;
  // Claiming more takes longer than a short call waits (bench/race).
  static constexpr std::size_t most_claimed_bytes = kib;

  struct Peer {
    int rank;  // in the communicator
    int arena_place;
  };

  // Local. This rank is the one of `peers` at `place`.
  Channel(Directory& directory, std::uint64_t context, std::span<const Peer> peers, int place,
          bool hands_lines_back = is_slow_to_rewrite_lines());
  ~Channel();

  int place() const { return place_; }
  int size() const { return size_; }
  int rank_at(int place) const { return members_[place].rank; }
  Doorbell& doorbell() const { return doorbell_; }
  ChunkWriter& writer() { return writer_; }

  // Turns

  std::uint64_t take_ticket() { return next_ticket_++; }
  bool is_turn_of(std::uint64_t ticket) const {
    return current_ticket_.load(std::memory_order_acquire) == ticket;
  }
  void end_turn(std::uint64_t ticket) {
    if (is_ring_borrowed_) give_ring_back();
    current_ticket_.store(ticket + 1, std::memory_order_release);
  }
  // Whether a new call would have its turn at once, and room for a first publication.
  bool has_room_now(std::size_t bytes) {
    return is_turn_of(next_ticket_) && has_room(finished_, bytes);
  }

  // Writing

  // Where to write the publication with this stamp. Null while readers still need what is there,
  // which is never the publication with the stamp before.
  std::byte* reserve(Stamp stamp, std::size_t bytes) {
    is_inline_ = bytes <= Slot::inline_bytes;
    if (!is_inline_ && may_trade(stamp, bytes)) {
      reserved_offset_bytes_ = 0;
      return traded_.chunk_of(place_, stamp);
    }
    if (!has_room(stamp, bytes)) return nullptr;
    Slot& slot = own_slot(stamp);
    if (is_inline_) return slot.payload.data();
    if (size_ == 2 && !traded_.is_complete()) find_traded_chunks();
    const std::size_t offset_bytes = ring_.next_place(bytes);
    ring_.occupy(offset_bytes, bytes, stamp);
    reserved_offset_bytes_ = ring_.block().offset_bytes + offset_bytes;
    return ring_data_ + offset_bytes;
  }
  // Makes what was reserved last visible.
  void publish(Stamp stamp, std::uint64_t label) {
    Slot& slot = own_slot(stamp);
    if (!is_inline_)
      std::memcpy(slot.payload.data(), &reserved_offset_bytes_, sizeof reserved_offset_bytes_);
    slot.label = label;
    slot.sequence.store(2 * stamp + (is_inline_ ? 1 : 0), std::memory_order_release);
    slot_stamps_[stamp % Segment::slot_count] = published_ = stamp;
    doorbell_.ring();
  }
  // These two name the readers of the last publication.
  void add_reader(int place) { members_[place].must_read = published_; }
  void add_all_readers() { all_must_read_ = published_; }

  // After a short publication: takes the lines of the next but one from their last readers now,
  // while this rank would only wait. A store does that, and a prefetch does not (20% on
  // bench/race).
  void claim_ahead(std::size_t bytes) {
    const Stamp later = published_ + 2;
    if (bytes > most_claimed_bytes || !is_read(slot_stamps_[later % Segment::slot_count])) return;
    touch_lines(own_slot(later).payload.data(), 1);
    if (bytes <= Slot::inline_bytes) return;
    if (may_trade(later, bytes)) return touch_lines(traded_.chunk_of(place_, later), bytes);
    const std::size_t offset_bytes = ring_.next_place(bytes, 1);
    if (!is_ring_borrowed_ && is_read(ring_.last_use(offset_bytes, bytes)))
      touch_lines(ring_data_ + offset_bytes, bytes);
  }

  // Reading

  struct Publication {
    std::byte* data = nullptr;  // null until it has been published
    std::uint64_t label = 0;
  };
  Publication look(int place, Stamp stamp) {
    Segment* const segment = segment_of(place);
    if (segment == nullptr) return {};
    Slot& slot = segment->slots[stamp % Segment::slot_count];
    const std::uint64_t sequence = slot.sequence.load(std::memory_order_acquire);
    if (sequence / 2 != stamp) return {};
    if (sequence % 2 == 1) return {slot.payload.data(), slot.label};
    std::uint64_t offset_bytes = 0;
    std::memcpy(&offset_bytes, slot.payload.data(), sizeof offset_bytes);
    if (offset_bytes == 0) {
      if (!traded_.is_complete()) find_traded_chunks();
      return {traded_.chunk_of(place, stamp), slot.label};
    }
    return {resolve(members_[place], offset_bytes), slot.label};
  }
  // Whether a rank has gone past a stamp, and will never publish it.
  bool has_skipped(int place, Stamp stamp);

  // For bytes of a long publication that this rank has read and no other will. It may overwrite
  // them, which speeds up their next writer on some processors.
  void hand_back(std::byte* read, std::size_t bytes) const {
    if (hands_back(bytes)) touch_lines(read, bytes);
  }
  bool hands_back(std::size_t bytes) const {
    return bytes > most_claimed_bytes && hands_lines_back_;
  }

  // Loans

  Arena& arena() const { return arena_; }
  int arena_place_of(int place) const { return members_[place].arena_place; }
  // Of this rank, or of one whose publication it has seen.
  Recall& recall_of(int place) const { return members_[place].segment->recall; }
  bool is_all_read() { return is_read(published_); }

  // Acknowledgements

  Stamp finished() const { return finished_; }
  // Announces that this rank will read nothing more with a lower stamp.
  void finish(Stamp end) {
    if (end <= finished_) return;
    own_.finished.store(finished_ = end, std::memory_order_release);
    doorbell_.ring();
  }
  // Records what follows from a rank's publication. That saves a read of its `finished`, which
  // would cost both ranks a miss.
  void note_finished(int place, Stamp end) {
    members_[place].finished = std::max(members_[place].finished, end);
  }

 private:
  struct Member : Peer {
    Segment* segment = nullptr;
    Stamp finished = 0;                   // a lower bound on `segment->finished`
    Stamp must_read = 0;                  // the last publication that named it as a reader
    std::uint64_t last_offset_bytes = 1;  // of its publication that was looked at last
    std::byte* last_data = nullptr;
  };

  static void touch_lines(std::byte* first, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += cache_line_bytes) first[at] = {};
  }

  Directory::Name name_of(int place) const {
    return {members_[place].arena_place, mix(context_, place)};
  }
  Segment* segment_of(int place) {
    return members_[place].segment != nullptr ? members_[place].segment : look_up(place);
  }
  Segment* look_up(int place);
  // A short publication mostly lies on the page after the last. A branch on that lets the processor
  // fetch the data while it still waits for the slot (10% on bench/race, 256 bytes).
  std::byte* resolve(Member& member, std::uint64_t offset_bytes) const {
    if (offset_bytes == member.last_offset_bytes + RingBuffer::page_bytes &&
        offset_bytes < Arena::first_bytes) {
      member.last_data += RingBuffer::page_bytes;
    } else if (offset_bytes != member.last_offset_bytes) {
      member.last_data = arena_.of(member.arena_place, offset_bytes);
    }
    member.last_offset_bytes = offset_bytes;
    return member.last_data;
  }
  Slot& own_slot(Stamp stamp) const { return own_.slots[stamp % Segment::slot_count]; }

  // Goes by what the peer's publications have told, so a one-way stream keeps to the ring buffer.
  // If it holds, the peer has also read what was in the slot.
  bool may_trade(Stamp stamp, std::size_t bytes) const {
    return traded_.is_complete() &&
           TradedChunks::is_free(stamp, bytes, members_[1 - place_].finished);
  }
  void find_traded_chunks();

  bool has_room(Stamp stamp, std::size_t bytes) {
    if (!is_read(slot_stamps_[stamp % Segment::slot_count])) return false;
    if (bytes <= Slot::inline_bytes) return true;
    if (!ring_.fits(bytes)) take_ring(bytes);
    return is_read(ring_.last_use(ring_.next_place(bytes), bytes));
  }
  // Whether all publications up to this one have been read.
  bool is_read(Stamp stamp) { return stamp < first_unread_ || poll_readers(stamp); }
  bool poll_readers(Stamp stamp);
  Stamp must_read(int place) const {
    return place == place_ ? 0 : std::max(members_[place].must_read, all_must_read_);
  }
  void take_ring(std::size_t bytes);
  void give_ring_back();

  Directory& directory_;
  Arena& arena_;
  Doorbell& doorbell_;
  std::uint64_t context_;
  int place_;
  int size_;
  bool hands_lines_back_;
  PooledVector<Member> members_;
  Block own_block_;
  Segment& own_;

  std::uint64_t next_ticket_ = 0;
  // Released by a call that ends, and acquired by the next, which another thread may advance.
  std::atomic<std::uint64_t> current_ticket_{0};

  Stamp finished_ = 1;
  Stamp published_ = 0;
  Stamp all_must_read_ = 0;
  Stamp first_unread_ = 1;  // a lower bound
  bool is_inline_ = false;
  bool is_ring_borrowed_ = false;
  std::uint64_t reserved_offset_bytes_ = 0;
  std::byte* ring_data_ = nullptr;
  TradedChunks traded_;
  RingBuffer ring_;
  std::array<Stamp, Segment::slot_count> slot_stamps_{};
  ChunkWriter writer_;
};

}  // namespace copse::node
