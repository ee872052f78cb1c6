#include "coll/direct.hpp"

#include <algorithm>
#include <utility>

#include "coll/adapted_call.hpp"

namespace copse::coll {
namespace {

// Beyond these, the schedule's window bounds the memory and the load on a receiver.
constexpr int most_direct_blocks = 64;
constexpr std::size_t most_direct_bytes = 8 * kib;
static_assert(most_direct_blocks * most_direct_bytes < AdaptedCall::least_swapped_bytes,
              "the kernel cannot swap blocks in place");

enum class Way : std::uint8_t { out, in };

// How far ahead `to` is on the ring of ranks.
int distance(int from, int to, int ranks) { return to >= from ? to - from : to - from + ranks; }

datav::View block_for_neighbor(const Collective& call, int edge) {
  return family(call.op) == Op::neighbor_allgather ? call.input : call.input_block(edge);
}

// The round in which `linear` or `pairwise` sends from one rank to another.
int round_of(Op op, int sender, int receiver, int ranks) {
  const int ahead = distance(sender, receiver, ranks);
  if (traits(op).rooted) return ahead - 1;
  return std::min(2 * ahead - 2, 2 * (ranks - ahead) - 1);
}

// These two call visit(peer, round, block) for each of this rank's blocks that goes this way, until
// that is false. Some blocks may be empty, or have no other rank as their peer.

template <Way Which>
bool all_edges(const Collective& call, auto visit) {
  constexpr bool sends = Which == Way::out;
  const auto& edges = sends ? call.neighbors->destinations : call.neighbors->sources;
  for (int i = 0; std::cmp_less(i, edges.size()); ++i) {
    const datav::View block = sends ? block_for_neighbor(call, i) : call.output_block(i);
    if (!visit(edges[i].peer, edges[i].number, block)) return false;
  }
  return true;
}

template <Way Which>
bool all_blocks(const Collective& call, int rank, int ranks, auto visit) {
  constexpr bool sends = Which == Way::out;
  const auto round_with = [&](int peer) {
    return sends ? round_of(call.op, rank, peer, ranks) : round_of(call.op, peer, rank, ranks);
  };
  const bool has_all_blocks = sends ? takes_all_blocks(call.op) : gives_all_blocks(call.op);
  if (!has_all_blocks)
    return visit(call.root, round_with(call.root), sends ? call.input : call.output);
  if (traits(call.op).rooted && rank != call.root) return true;
  for (int ahead = 1; ahead < ranks; ++ahead) {
    const int peer = rank + ahead - (rank + ahead >= ranks ? ranks : 0);
    if (!visit(peer, round_with(peer), sends ? call.input_block(peer) : call.output_block(peer)))
      return false;
  }
  return true;
}

template <Way Which>
bool all_messages(const Collective& call, const Route& route, auto visit) {
  const auto visit_message = [&](int peer, int round, const datav::View& block) {
    return block.bytes() == 0 || peer == route.rank || peer == Neighbors::nobody ||
           visit(peer, round, block);
  };
  if (call.neighbors != nullptr) return all_edges<Which>(call, visit_message);
  return all_blocks<Which>(call, route.rank, static_cast<int>(route.members.size()), visit_message);
}

}  // namespace

bool Direct::runs(const Plan& plan, int ranks, const Collective& call) {
  const Algorithm& algorithm = *plan.algorithm;
  const char* const rooted_or_not = traits(call.op).rooted ? "linear" : "pairwise";
  if (traits(call.op).reduces || plan.parameters.window != algorithm.defaults.window ||
      !is_built_in(algorithm, call.neighbors != nullptr ? "direct" : rooted_or_not))
    return false;
  const auto are_short = [&](const datav::View& view, const std::size_t* starts, int blocks) {
    if (starts == nullptr) return call.bytes <= most_direct_bytes;
    if (blocks > most_direct_blocks) return false;
    const auto is_long = [](std::size_t a, std::size_t b) { return b - a > most_direct_bytes; };
    return view.bytes() <= most_direct_bytes ||
           std::adjacent_find(starts, starts + blocks + 1, is_long) == starts + blocks + 1;
  };
  return (ranks <= most_direct_blocks || !has_equal_blocks(call.op)) &&
         are_short(call.input, call.input_starts, call.input_block_count(ranks)) &&
         are_short(call.output, call.output_starts, call.output_block_count(ranks));
}

// This and post_all() are flattened to keep views in registers. A view that is copied through the
// stack waits until the last message has left this core (bench/sweep, scatterv).
[[gnu::flatten]] bool Direct::send_at_once(const Collective& call, Plan& plan, const Route& route) {
  const CallMessages messages(call, route);
  int earlier = plan.sent_blocks;
  const auto send = [&](int peer, int round, const datav::View& block) {
    if (earlier-- > 0) return true;
    const bool has_left = messages.send_at_once(peer, round, block);
    plan.sent_blocks += has_left ? 1 : 0;
    return has_left;
  };
  if (!all_messages<Way::out>(call, route, send)) return false;
  plan.sent_blocks = Plan::all_blocks;
  return true;
}

Progress Direct::advance() try {
  if (!std::exchange(has_posted_, true)) post_all();
  while (!open_.empty() && open_.front().transfer.is_done()) open_.pop_front();
  if (open_.empty()) return Progress::done;
  route_.router.throw_if_failed();
  route_.throw_if_revoked();
  if (messages_.has_waited_long()) messages_.require_same_call();
  return Progress::none;
} catch (...) {
  route_.router.abandon(Error::current());  // which may still point to our transfers
  route_.revoke(Error::current());
  throw;
}

[[gnu::flatten]] void Direct::post_all() {
  if (sent_blocks_ != Plan::all_blocks) {
    all_messages<Way::out>(call_, route_, [&](int peer, int round, const datav::View& block) {
      if (sent_blocks_-- <= 0) post(peer, round, block, false);
      return true;
    });
  }
  copy_own_blocks();
  all_messages<Way::in>(call_, route_, [&](int peer, int round, const datav::View& block) {
    if (!messages_.receive_at_once(peer, round, block)) post(peer, round, block, true);
    return true;
  });
}

[[gnu::noinline]] void Direct::post(int peer, int round, const datav::View& block,
                                    bool is_receive) {
  Message& message = open_.emplace_front();
  message.is_receive = is_receive;
  p2p::Transfer& transfer = message.transfer;
  messages_.address(transfer, peer, round);
  transfer.data.append(block);
  has_remote_peer_ |= !route_.router.is_local(transfer.peer);
  is_receive ? route_.router.receive(transfer) : route_.router.send(transfer);
}

// A block's place may have spare room.
void Direct::copy_own_blocks() const {
  const auto copy_into = [](const datav::View& place, const datav::View& block) {
    if (place.bytes() > 0) copy(block, place.excerpt(0, block.bytes()));
  };
  const int rank = route_.rank;
  if (call_.neighbors != nullptr) {
    const auto& sources = call_.neighbors->sources;
    for (int i = 0; std::cmp_less(i, sources.size()); ++i) {
      if (sources[i].peer != rank) continue;
      const auto twin = static_cast<int>(call_.neighbors->destination_at(sources[i]));
      copy_into(call_.output_block(i), block_for_neighbor(call_, twin));
    }
  } else if (!call_.in_place && (!traits(call_.op).rooted || rank == call_.root)) {
    copy_into(gives_all_blocks(call_.op) ? call_.output_block(rank) : call_.output,
              takes_all_blocks(call_.op) ? call_.input_block(rank) : call_.input);
  }
}

// A short send that has been posted needs no further call.
Remaining Direct::remaining() const {
  Remaining remaining;
  for (const auto& [transfer, is_receive] : open_) {
    if (!is_receive || transfer.is_done()) continue;
    remaining.uses_operands = true;
    remaining.needs_program |=
        !route_.router.moves_in_background() && route_.router.goes_by_host(transfer.peer);
  }
  return remaining;
}

}  // namespace copse::coll
