#pragma once

#include <cstring>

#include "base/error.hpp"
#include "coll/collective.hpp"
#include "coll/shm/channel.hpp"

namespace copse::coll::shm {

// Whether each byte that a rank publishes of its input is for one other rank.
constexpr bool has_one_reader(Op op, int ranks) {
  return ranks == 2 || takes_all_blocks(op) || family(op) == Op::gather || op == Op::reduce;
}

// One collective's use of a channel, in rounds that are numbered from 0. It is the base of the
// shared-memory algorithms.
class Machine : Immovable {
 public:
  static constexpr bool uses_messages = false;

  Doorbell& doorbell() const { return channel_.doorbell(); }

 protected:
  // All ranks give the same `op` and `root`, and the same `bytes` unless writers tell lengths.
  Machine(Channel& channel, Op op, int root, std::size_t bytes)
      : channel_(channel),
        op_(op),
        bytes_(bytes),
        call_key_(((tells_lengths(op) ? 0 : bytes) * 1021 + root) * all_ops.size() + index(op)),
        turn_number_(channel.take_turn_number()) {}
  ~Machine() { channel_.end_turn(turn_number_); }

  // Whether all earlier collectives have left the channel. No round may be used before then.
  bool has_turn() {
    if (!started_ && channel_.is_turn_of(turn_number_)) {
      started_ = true;
      first_ = channel_.own().finished.load(std::memory_order_relaxed);
    }
    return started_;
  }
  bool has_started() const { return started_; }

  Op op() const { return op_; }
  Channel& channel() const { return channel_; }
  int rank() const { return channel_.rank(); }
  int ranks() const { return channel_.ranks(); }
  // As in a Ring, but for a distance below ranks(), which spares the division.
  int ahead(int distance) const {
    return rank() + distance - (rank() + distance < ranks() ? 0 : ranks());
  }

  // The number of one of this call's rounds, as the channel counts them.
  std::uint64_t absolute(std::size_t round) const { return first_ + round; }
  // Once `rounds` are finished, numbers the next ones from 0.
  void renumber(std::size_t rounds) { first_ += rounds; }

  // Makes this rank's piece of a round visible. Where writers tell lengths, `block_bytes` is that
  // of the block which the piece belongs to. If it is too long for the sequence number, the piece
  // must leave the end of the slot free.
  void publish(std::size_t round, std::size_t block_bytes = 0) const {
    SharedSegment::Slot& slot = channel_.slot(rank(), absolute(round));
    if (tells_lengths(op_) && block_bytes >= long_block)
      std::memcpy(&slot.payload[long_length_at], &block_bytes, sizeof block_bytes);
    slot.sequence.store(sequence(round) | std::min(block_bytes, length_mask()),
                        std::memory_order_release);
    doorbell().ring();
  }

  bool has_published(int other, std::size_t round) const {
    const std::uint64_t difference =
        channel_.slot(other, absolute(round)).sequence.load(std::memory_order_acquire) ^
        sequence(round);
    if (difference >> signature_bits != 0) return false;
    if (difference > length_mask()) report_mismatch(other, op_, bytes_, rank());
    channel_.note_finished(other, first_);
    return true;
  }

  // The length that came with a published piece. Throws unless the length suits this rank's room.
  std::size_t told_bytes(int other, std::size_t round, std::size_t room_bytes) const {
    const SharedSegment::Slot& slot = channel_.slot(other, absolute(round));
    std::size_t bytes = slot.sequence.load(std::memory_order_relaxed) & long_block;
    if (bytes == long_block) std::memcpy(&bytes, &slot.payload[long_length_at], sizeof bytes);
    if (bytes != room_bytes && (bytes > room_bytes || !channel_.is_lenient()))
      report_mismatch(other, op_, room_bytes, rank());
    return bytes;
  }

  // Announces that this rank will touch nothing more of the rounds before `end`.
  void finish(std::size_t end) const {
    channel_.own().finished.store(absolute(end), std::memory_order_release);
    doorbell().ring();
  }

  [[noreturn, gnu::cold, gnu::noinline]] static void report_mismatch(int other, Op op,
                                                                     std::size_t bytes, int rank) {
    fail(Fault::mismatch,
         "ranks disagree about a collective: rank {} of the communicator is not in the same {} "
         "of {} bytes as rank {}",
         other, name(op), bytes, rank);
  }

 private:
  // A sequence number has the round, and below it a signature: a few bits of a hash of the
  // operation, root and length, so that most mismatches are reported. Where writers tell lengths,
  // the signature's lowest bits hold a short one.
  static constexpr int signature_bits = 16;
  static constexpr std::size_t long_block = 63;
  static constexpr std::size_t long_length_at = SharedSegment::inline_bytes - sizeof(std::size_t);
  static_assert(long_block > SharedSegment::inline_bytes);

  std::size_t length_mask() const { return tells_lengths(op_) ? long_block : 0; }

  std::uint64_t sequence(std::size_t round) const {
    const std::uint64_t signature = call_key_ * 0x9e3779b97f4a7c15 >> (64 - signature_bits);
    return (absolute(round) + 1) << signature_bits | (signature & ~length_mask());
  }

  Channel& channel_;
  Op op_;
  std::size_t bytes_;
  std::uint64_t call_key_;
  std::uint64_t turn_number_;
  std::uint64_t first_ = 0;
  bool started_ = false;
};

}  // namespace copse::coll::shm
