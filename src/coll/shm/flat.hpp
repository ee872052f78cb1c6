// Every collective with equal blocks, if it is short enough for one round. A rank that has
// something to give publishes all of it, less its own block. A rank that gets a result waits for
// its sources, and then copies or folds its part of what each has published.
#pragma once

#include "coll/collective.hpp"
#include "coll/shm/canonical_fold.hpp"
#include "coll/shm/machine.hpp"

namespace copse::coll::shm {

// The algorithm for contiguous buffers. The object holds only numbers, so that for a known `op`
// little code is left.
class Flat : public Machine {
 public:
  // Longer calls gain from being cut into pieces (bench/race).
  static constexpr std::size_t most_bytes = 8 * kib;

  static bool fits(Op op, int ranks, std::size_t bytes) {
    return has_equal_blocks(op) && bytes <= most_bytes &&
           piece_bytes(op, ranks, bytes) <= most_bytes &&
           (!gives_all_blocks(op) || ranks * bytes <= SharedSegment::chunk_bytes);
  }

  // Whether a rank that only sends would be done without waiting.
  static bool has_room_now(Channel& channel, Op op, std::size_t bytes) {
    return channel.has_room_now(piece_bytes(op, channel.ranks(), bytes));
  }

  // A bcast has only an output. A block that is in place is where it belongs, and is not copied.
  struct Buffers {
    const std::byte* input;
    std::byte* output;
    bool in_place;
  };

  Flat(Channel& channel, Op op, int root, std::size_t bytes, const datav::Reduction* reduction,
       Buffers buffers = {})
      : Machine(channel, op, root, bytes),
        buffers_(buffers),
        op_(op),
        root_(root),
        bytes_(bytes),
        piece_bytes_(piece_bytes(op, channel.ranks(), bytes)),
        reduction_(reduction),
        sources_(find_sources()),
        awaited_(sources_.first) {}

  // Tells the compiler which collective this is, where it cannot see the constructor's argument.
  void assume(Op op) const {
    if (op_ != op || Machine::op() != op) __builtin_unreachable();
  }

  Progress advance() {
    if (!has_published_own_) {
      if (!has_turn() || (has_readers() && !publish_own())) return Progress::none;
      has_published_own_ = true;
      if (!traits(op_).reduces && op_ != Op::bcast && !buffers_.in_place &&
          sources_.contains(rank()))
        take(rank());
    }
    for (; awaited_ < sources_.end(); ++awaited_) {
      if (awaited_ == rank()) continue;
      if (!has_published(awaited_, 0)) return Progress::none;
      if (!traits(op_).reduces) tells_lengths(op_) ? take_told(awaited_) : take(awaited_);
    }
    if (traits(op_).reduces) fold();
    if (!tells_lengths(op_) && piece_bytes_ > Channel::most_claimed_bytes) hand_back();
    finish(1);
    return Progress::done;
  }

 protected:
  bool is_root() const { return rank() == root_; }
  bool has_sources() const { return sources_.size > 0; }
  void use(Buffers buffers) { buffers_ = buffers; }

 private:
  static std::size_t piece_bytes(Op op, int ranks, std::size_t bytes) {
    return takes_all_blocks(op) ? (ranks - 1) * bytes : bytes;
  }

  bool is_fan_out() const { return op_ == Op::bcast || op_ == Op::scatter; }

  bool has_readers() const {
    if (is_scan(op_)) return rank() + 1 < ranks();
    return !traits(op_).rooted || is_root() == is_fan_out();
  }

  // The ranks whose data make up this one's result.
  trees::RankRange find_sources() const {
    if (is_fan_out()) return {root_, 1};
    if (is_scan(op_)) return {0, scanned_ranks(op_, rank())};
    return {0, !traits(op_).rooted || is_root() ? ranks() : 0};
  }

  bool publish_own() const {
    if (!channel().has_room(absolute(0), piece_bytes_)) return false;
    std::byte* const space = channel().place(rank(), absolute(0), piece_bytes_);
    const std::byte* const data = op_ == Op::bcast ? buffers_.output : buffers_.input;
    const std::size_t before = takes_all_blocks(op_) ? rank() * bytes_ : bytes_;
    channel().writer().write(space, data, before);
    if (takes_all_blocks(op_))
      channel().writer().write(space + before, data + before + bytes_, piece_bytes_ - before);
    publish(0, bytes_);
    channel().claim(absolute(2), piece_bytes_);
    return true;
  }

  static std::byte* published_block(const Channel& channel, Op op, std::uint64_t round,
                                    std::size_t bytes, int source) {
    const int position =
        takes_all_blocks(op) ? channel.rank() - (channel.rank() > source ? 1 : 0) : 0;
    return channel.place(source, round, piece_bytes(op, channel.ranks(), bytes)) + position * bytes;
  }
  std::byte* published_block(int source) const {
    return published_block(channel(), op_, absolute(0), bytes_, source);
  }
  const std::byte* block_from(int source) const {
    if (source != rank()) return published_block(source);
    return buffers_.input + (takes_all_blocks(op_) ? rank() * bytes_ : 0);
  }

  void take(int source) const {
    datav::copy_bytes(buffers_.output + (gives_all_blocks(op_) ? source * bytes_ : 0),
                      block_from(source), bytes_);
  }

  // As take, for a block that may be shorter than its room. Such a block has no other reader.
  void take_told(int source) const {
    const std::size_t bytes = told_bytes(source, 0, bytes_);
    std::byte* const block = published_block(channel(), op_, absolute(0), bytes, source);
    datav::copy_bytes(buffers_.output + (gives_all_blocks(op_) ? source * bytes_ : 0), block,
                      bytes);
    channel().hand_back(block, bytes);
  }

  void fold() const {
    if (sources_.size == 2) {
      reduction_->fold(block_from(0), block_from(1), buffers_.output, bytes_);
    } else if (sources_.size > 2) {
      fold_many();
    } else if (has_sources() && !buffers_.in_place) {
      take(0);
    }
  }

  void fold_many() const {
    // The lambda captures copies, or this object would have to be kept in memory.
    const auto find = [&channel = channel(), op = op_, round = absolute(0), bytes = bytes_,
                       own = block_from(rank())](trees::RankRange group) -> const std::byte* {
      if (group.size > 1) return nullptr;
      return group.first == channel.rank()
                 ? own
                 : published_block(channel, op, round, bytes, group.first);
    };
    CanonicalFold{channel(), *reduction_, bytes_, is_scan(op_), find}.into(buffers_.output,
                                                                           sources_);
  }

  void hand_back() const {
    if (!has_one_reader(op_, ranks())) return;
    for (int source = sources_.first; source < sources_.end(); ++source) {
      if (source != rank()) channel().hand_back(published_block(source), bytes_);
    }
  }

  Buffers buffers_;
  Op op_;
  int root_;
  std::size_t bytes_;
  std::size_t piece_bytes_;
  const datav::Reduction* reduction_;
  trees::RankRange sources_;
  int awaited_;
  bool has_published_own_ = false;
};

// Flat for buffers of any layout. What is not contiguous goes through a spare chunk.
class PackedFlat : public Flat {
 public:
  PackedFlat(Channel& channel, const Collective& call)
      : Flat(channel, call.op, call.root, call.bytes, call.reduction), call_(call) {}

  Progress advance() {
    if (!has_started()) {
      if (!has_turn()) return Progress::none;
      stage();
    }
    const Progress progress = Flat::advance();
    if (progress == Progress::done && is_output_staged_) call_.output.unpack(spare_output());
    return progress;
  }

 private:
  std::byte* spare_output() const { return channel().spare_chunk(1); }

  void stage() {
    if (call_.op == Op::bcast && is_root())
      return use({nullptr, datav::displace(channel().packed(call_.output), 0), true});
    const bool keeps_block = call_.op == Op::scatter && call_.in_place;
    is_output_staged_ = has_sources() && !keeps_block && !call_.output.is_contiguous();
    if (is_output_staged_ && tells_lengths(call_.op) && channel().is_lenient())
      call_.output.pack(spare_output());  // spare room keeps what it holds
    use({channel().packed(call_.input), is_output_staged_ ? spare_output() : call_.output.data(),
         call_.in_place && !is_output_staged_});
  }

  const Collective& call_;
  bool is_output_staged_ = false;
};

}  // namespace copse::coll::shm
