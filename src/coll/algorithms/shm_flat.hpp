#pragma once

#include "coll/algorithms/exchange.hpp"

namespace copse::coll {

// Any collective within one node, in one hop. A rank that has something to give publishes it, piece
// by piece. A rank that gets a result copies or folds its part of what each source has published.
// Where there are several pieces, ranks read one piece behind, and so seldom wait.
//
// A call of one piece usually runs in the kernel of coll/flat.hpp, which publishes the same bytes.
class ShmFlat : public Schedule {
 public:
  using Schedule::Schedule;

  static Pieces pieces_of(const Call& call, std::size_t longest_bytes) {
    return {call, longest_bytes, takes_all_blocks(call.op) ? call.ranks - 1 : 1,
            call.op == Op::barrier ? most_published_bytes : call.parameters.segment_bytes};
  }

  static Cost cost(const Call& call) {
    const Pieces pieces = pieces_of(call, call.bytes);
    const std::size_t others = call.ranks - 1;
    const bool is_rooted = traits(call.op).rooted;
    const std::size_t sources = is_from_root(call.op) ? 1 : others;
    const std::size_t pairs = is_rooted ? others : others * call.ranks / (is_scan(call.op) ? 2 : 1);
    const std::size_t writers = is_from_root(call.op) ? 1 : call.ranks;
    const std::size_t published = (takes_all_blocks(call.op) ? others : 1) * call.bytes;
    const std::size_t kept = traits(call.op).reduces || call.op == Op::bcast ? 0 : call.bytes;
    const std::size_t read = sources * call.bytes;
    // With a root, one side works while the other does, but for the first piece.
    const std::size_t path =
        is_rooted ? std::max(published, read) + std::min(published, read) / pieces.count
                  : published + read;
    return {.rounds = pieces.count + 1,
            .path = {},
            .is_bound = true,
            .memory = {1, pieces.count * sources, path + kept, pieces.count * pairs,
                       writers * (published + kept) + pairs * call.bytes}};
  }

  int rounds() const override { return pieces_.count + lag_; }

  [[gnu::flatten]] void emit(int round, Steps& steps) const override {
    if (round < pieces_.count) give(round, steps);
    if (round >= lag_) take(round - lag_, steps);
  }

 private:
  static bool is_from_root(Op op) { return op == Op::bcast || family(op) == Op::scatter; }

  Exchange exchange(trees::RankRange senders, trees::RankRange receivers) const {
    return {call,
            Team::of_node(call),
            senders,
            receivers,
            takes_all_blocks(call.op) ? Exchange::Kind::personal : Exchange::Kind::common,
            pieces_.slice_bytes};
  }
  trees::RankRange senders() const {
    if (is_from_root(call.op)) return {call.root, 1};
    return {0, is_scan(call.op) ? scanned_ranks(call.op, call.rank) : call.ranks};
  }
  trees::RankRange receivers() const {
    if (traits(call.op).rooted && !is_from_root(call.op)) return {call.root, 1};
    const int first = is_scan(call.op) ? call.rank : 0;
    return {first, call.ranks - first};
  }

  Region block_for(int rank) const {
    if (call.op == Op::bcast) return call.result();
    if (family(call.op) == Op::scatter) return call.blocks(rank);
    if (takes_all_blocks(call.op)) return call.input_blocks(rank);
    return gives_all_blocks(call.op) ? call.own_block() : call.contribution();
  }
  Region block_from(int rank) const {
    if (gives_all_blocks(call.op)) return call.output_blocks(rank);
    return takes_all_blocks(call.op) ? call.own_block() : call.result();
  }

  void give(int piece, Steps& steps) const {
    const Exchange out = exchange(is_scan(call.op) ? receivers() : senders(), receivers());
    out.publish(steps, [&](int rank) { return pieces_.slice(call, block_for(rank), piece); });
    if (!out.sends() || !out.receives() || traits(call.op).reduces) return;
    steps.copy(pieces_.slice(call, block_for(call.rank), piece),
               pieces_.slice(call, block_from(call.rank), piece));
  }

  void take(int piece, Steps& steps) const {
    if (senders().size == 0) return;
    const Exchange in =
        exchange(senders(), is_scan(call.op) ? trees::RankRange{0, call.ranks} : receivers());
    const auto slice_from = [&](int rank) { return pieces_.slice(call, block_from(rank), piece); };
    if (traits(call.op).reduces || call.op == Op::barrier) {
      in.reduce(steps, lag_ == 1, pieces_.slice(call, block_for(call.rank), piece), slice_from(0));
    } else {
      in.read(steps, lag_ == 1, slice_from);
    }
  }

  Pieces pieces_ = pieces_of(call, longest_block_bytes(call));
  int lag_ = pieces_.count > 1 ? 1 : 0;
};

}  // namespace copse::coll
