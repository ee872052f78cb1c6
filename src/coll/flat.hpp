// The kernel for the shortest calls: the schedule `shm_flat`, written out for one piece of equal
// blocks or of an allgatherv. A rank that has something to give publishes all of it, less its own
// block. A rank that gets a result waits for its sources, and then copies or folds its part of what
// each has published.
#pragma once

#include <utility>

#include "base/immovable.hpp"
#include "coll/canonical_fold.hpp"
#include "coll/collective.hpp"
#include "coll/selector.hpp"
#include "coll/turn.hpp"

namespace copse::coll {

// The object holds only numbers, so that for a known `op` and contiguous buffers little code is
// left.
class Flat : Immovable {
 public:
  static constexpr bool uses_messages = false;

  // Whether the kernel can run a plan.
  static bool runs(const Plan& plan, int ranks, std::size_t bytes) {
    const Op op = plan.algorithm->op;
    return has_equal_blocks(op) && bytes <= plan.parameters.segment_bytes &&
           piece_bytes(op, ranks, bytes) <= most_published_bytes &&
           is_built_in(*plan.algorithm, "shm_flat");
  }

  static bool runs(const Plan& plan, int ranks, const Collective& call) {
    if (call.op != Op::allgatherv) return runs(plan, ranks, call.bytes);
    return is_built_in(*plan.algorithm, "shm_flat") &&
           call.longest_block_bytes(ranks) <=
               std::min(plan.parameters.segment_bytes, most_published_bytes);
  }

  // Whether a rank that only sends would be done without waiting.
  static bool has_room_now(node::Channel& channel, Op op, std::size_t bytes) {
    return channel.has_room_now(piece_bytes(op, channel.size(), bytes));
  }

  // Of `call`, it keeps the views and not the object. If it `is_lenient`, a receiver of a scatter
  // or gather may have more room than is sent.
  Flat(node::Channel& channel, const Collective& call, bool is_lenient)
      : Flat(Turn(channel), call, is_lenient) {}
  Flat(Turn turn, const Collective& call, bool is_lenient)
      : channel_(turn.channel()),
        turn_(std::move(turn)),
        op_(call.op),
        in_place_(call.in_place),
        is_lenient_(is_lenient),
        root_(call.root),
        bytes_(call.bytes),
        input_(call.op == Op::bcast ? call.output : call.input),
        output_(call.output),
        output_starts_(call.output_starts),
        reduction_(call.reduction),
        sources_(find_sources()),
        awaited_(sources_.first) {
    turn_.describe(op_, call.signature(), bytes_, true);
  }

  // Tells the compiler what a plain call is, where it cannot see the constructor's argument.
  void assume_plain(Op op) const {
    if (op_ != op || !input_.is_contiguous() || !output_.is_contiguous()) __builtin_unreachable();
  }

  Doorbell& doorbell() const { return channel_.doorbell(); }

  Progress advance() {
    if (!has_published_own_) {
      if (!turn_.has_come() || (has_readers() && !publish_own())) return Progress::none;
      has_published_own_ = true;
      if (!traits(op_).reduces && op_ != Op::bcast && !in_place_ && sources_.contains(rank()))
        copy(own_block(), output_block(rank(), bytes_));
    }
    for (; awaited_ < sources_.end(); ++awaited_) {
      if (awaited_ != rank() && !take(awaited_)) return Progress::none;
    }
    if (traits(op_).reduces && sources_.size > 0) fold();
    turn_.end(1);
    return Progress::done;
  }

  // For a call that has been waiting for long. Throws if its source is in another call.
  void require_source() {
    if (has_published_own_) turn_.require_publication(awaited_, 0);
  }

 private:
  static std::size_t piece_bytes(Op op, int ranks, std::size_t bytes) {
    return takes_all_blocks(op) ? (ranks - 1) * bytes : bytes;
  }

  int rank() const { return channel_.place(); }
  bool is_root() const { return rank() == root_; }
  bool is_fan_out() const { return op_ == Op::bcast || op_ == Op::scatter; }
  bool is_fan_in() const { return traits(op_).rooted && !is_fan_out(); }
  bool is_only_reader() const {
    return channel_.size() == 2 || takes_all_blocks(op_) || is_fan_in();
  }

  bool has_readers() const {
    if (is_scan(op_)) return rank() + 1 < channel_.size();
    return !traits(op_).rooted || is_root() == is_fan_out();
  }

  // The ranks whose data make up this one's result.
  trees::RankRange find_sources() const {
    if (is_fan_out()) return {root_, 1};
    if (is_scan(op_)) return {0, scanned_ranks(op_, rank())};
    return {0, !traits(op_).rooted || is_root() ? channel_.size() : 0};
  }

  datav::View own_block() const {
    if (op_ == Op::allgatherv) return input_;
    return input_.excerpt(takes_all_blocks(op_) ? rank() * bytes_ : 0, bytes_);
  }
  // For a source that is in a call of `bytes`.
  datav::View output_block(int source, std::size_t bytes) const {
    if (op_ != Op::allgatherv)
      return output_.excerpt(gives_all_blocks(op_) ? source * bytes_ : 0, bytes);
    const std::size_t start = output_starts_[source];
    return output_.excerpt(start, output_starts_[source + 1] - start);
  }
  // Of this rank's block, in the publication of a source whose blocks have `bytes`.
  static std::size_t published_offset(Op op, int rank, int source, std::size_t bytes) {
    return takes_all_blocks(op) ? (rank - (rank > source ? 1 : 0)) * bytes : 0;
  }

  bool publish_own() const {
    const std::size_t bytes = piece_bytes(op_, channel_.size(), own_block().bytes());
    std::byte* const space = turn_.reserve(0, bytes);
    if (space == nullptr) return false;
    const std::size_t before = takes_all_blocks(op_) ? rank() * bytes_ : bytes;
    channel_.writer().write(space, input_.excerpt(0, before));
    if (takes_all_blocks(op_))
      channel_.writer().write(space + before, input_.excerpt(before + bytes_, bytes - before));
    turn_.publish(0);
    if (is_fan_in()) {
      channel_.add_reader(root_);
    } else if (is_scan(op_)) {
      for (int reader = rank() + 1; reader < channel_.size(); ++reader) channel_.add_reader(reader);
    } else {
      channel_.add_all_readers();
    }
    channel_.claim_ahead(bytes);
    return true;
  }

  // False until the source has published. An operand stays where it is.
  bool take(int source) const {
    if (op_ == Op::allgatherv && output_block(source, 0).bytes() == 0) return true;
    const auto [data, bytes] = turn_.look_at_any_length(source, 0);
    if (data == nullptr) return false;
    if (bytes != bytes_ && (!tells_lengths(op_) || !is_lenient_ || bytes > bytes_))
      turn_.report_mismatch(source);
    if (traits(op_).reduces) return true;
    std::byte* const block = data + published_offset(op_, rank(), source, bytes);
    const datav::View place = output_block(source, bytes);
    place.unpack(block);
    if (is_only_reader()) channel_.hand_back(block, place.bytes());
    return true;
  }

  void fold() const {
    // The lambda captures copies, or this object would have to be kept in memory.
    const auto find = [&channel = channel_, op = op_, stamp = turn_.stamp(0),
                       bytes = bytes_](int source) {
      return channel.look(source, stamp).data +
             published_offset(op, channel.place(), source, bytes);
    };
    fold_canonically(*reduction_, is_scan(op_), sources_.size, rank(), own_block(),
                     output_.excerpt(0, bytes_), find);
    if (!is_only_reader() || !channel_.hands_back(bytes_)) return;
    for (int source = 0; source < sources_.size; ++source) {
      if (source != rank()) channel_.hand_back(find(source), bytes_);
    }
  }

  node::Channel& channel_;
  Turn turn_;
  Op op_;
  bool in_place_;
  bool is_lenient_;
  bool has_published_own_ = false;
  int root_;
  std::size_t bytes_;
  datav::View input_;
  datav::View output_;
  const std::size_t* output_starts_;  // of an allgatherv
  const datav::Reduction* reduction_;
  trees::RankRange sources_;
  int awaited_;
};

}  // namespace copse::coll
