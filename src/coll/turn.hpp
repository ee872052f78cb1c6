#pragma once

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "copse/op.hpp"
#include "node/channel.hpp"

namespace copse::coll {

// One call's use of its communicator's channel, in rounds that are numbered from 0. Turns come in
// the order in which they are made. Ranks are named by their places in the node.
//
// A call that fails never ends its turn. All later calls are revoked with it, and so none of them
// can take what was published for it.
class Turn {
 public:
  // A call that sends only messages needs no channel.
  Turn() = default;
  explicit Turn(node::Channel& channel) : channel_(&channel), ticket_(channel.take_ticket()) {}
  Turn(Turn&& other) noexcept
      : channel_(std::exchange(other.channel_, nullptr)),
        ticket_(other.ticket_),
        first_(other.first_) {}
  Turn& operator=(Turn&&) = delete;
  ~Turn() = default;

  // Whether there is a channel, and the turn has not ended.
  bool is_held() const { return channel_ != nullptr; }
  node::Channel& channel() const { return *channel_; }

  // Each publication carries the call's description, so that ranks which disagree find out.
  // `call_signature` is Collective::signature(). `is_flat` says that the data is laid out for the
  // flat kernel.
  void describe(Op op, int call_signature, std::size_t bytes, bool is_flat) {
    op_ = op;
    const std::uint64_t signature =
        (call_signature * all_ops.size() + index(op)) << 1 | (is_flat ? 1 : 0);
    label_ = bytes << signature_bits | signature % (1 << signature_bits);
  }

  // Whether all earlier calls have left the channel. The rest may be used only from then on.
  bool has_come() {
    if (first_ == 0 && channel_->is_turn_of(ticket_)) first_ = channel_->finished();
    return first_ != 0;
  }

  node::Stamp stamp(int round) const { return first_ + round; }

  std::byte* reserve(int round, std::size_t bytes) const {
    return channel_->reserve(first_ + round, bytes);
  }
  void publish(int round) const { channel_->publish(first_ + round, label_); }
  // For a publication that only says where its data lies. The flat kernel never meets one.
  void publish_lent(int round) const {
    channel_->publish(first_ + round, label_ | lent_mark << signature_bits);
  }

  struct Publication {
    std::byte* data;  // null until the rank has published
    bool is_lent;
  };
  // Throws if the rank is in another call.
  Publication look(int place, int round) const {
    const auto [data, bytes] = look_at_any_length(place, round);
    if (data != nullptr && (bytes & ~lent_mark) != own_bytes()) report_mismatch(place);
    return {data, (bytes & lent_mark) != 0};
  }

  // For one that look() has found.
  Publication look_again(int place, int round) const {
    const auto [data, label] = channel_->look(place, first_ + round);
    return {data, (label >> signature_bits & lent_mark) != 0};
  }

  // As look(), where the rank's length may differ from this one's.
  struct Told {
    std::byte* data;
    std::size_t bytes;
  };
  Told look_at_any_length(int place, int round) const {
    const auto [data, label] = channel_->look(place, first_ + round);
    if (data == nullptr) return {};
    if ((label ^ label_) % (1 << signature_bits) != 0) report_mismatch(place);
    channel_->note_finished(place, first_ + std::max(round - 1, 0));
    return {data, label >> signature_bits};
  }

  // The length of the call in which a rank has published round 0, in whatever layout. 0 until then.
  std::size_t announced_bytes(int place) const {
    const auto [data, label] = channel_->look(place, first_);
    if (data != nullptr && (label ^ label_) % (1 << signature_bits) > 1) report_mismatch(place);
    return label >> signature_bits & ~lent_mark;
  }

  // For a publication that is long in coming. Throws if it never will.
  void require_publication(int place, int round) const {
    if (channel_->has_skipped(place, first_ + round)) report_mismatch(place);
  }

  // Announces that this rank will read nothing more of earlier rounds.
  void finish_rounds_before(int round) const { channel_->finish(first_ + std::max(round, 0)); }

  // All ranks give the same number.
  void end(int rounds) {
    finish_rounds_before(rounds);
    pass();
  }

  // Ends a turn that is sure to have come, unused.
  void pass() { std::exchange(channel_, nullptr)->end_turn(ticket_); }

  [[noreturn]] void report_mismatch(int place) const {
    report_mismatch(channel_->rank_at(place), op_, own_bytes(),
                    channel_->rank_at(channel_->place()));
  }

 private:
  static constexpr int signature_bits = 16;
  static constexpr std::uint64_t lent_mark = std::uint64_t{1} << 47;  // in the length of a label

  [[noreturn, gnu::cold, gnu::noinline]] static void report_mismatch(int other, Op op,
                                                                     std::size_t bytes, int own) {
    fail(Fault::mismatch,
         "ranks disagree about a collective: rank {} of the communicator is not in the same {} "
         "of {} bytes as rank {}{}",
         other, name(op), bytes, own,
         traits(op).reduces ? ", with the same type and operator" : "");
  }

  std::size_t own_bytes() const { return label_ >> signature_bits; }

  node::Channel* channel_ = nullptr;
  std::uint64_t ticket_ = 0;
  node::Stamp first_ = 0;  // of round 0, once the turn has come
  Op op_{};
  std::uint64_t label_ = 0;
};

}  // namespace copse::coll
