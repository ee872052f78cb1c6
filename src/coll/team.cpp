#include "coll/team.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>

namespace copse::coll {
namespace {

struct Memo {
  std::uint64_t team = 0;
  Situation situation;
  Choice choice;
};

constexpr int memo_bits = 5;
constinit thread_local std::array<Memo, 1 << memo_bits> memos;

std::atomic<std::uint64_t> next_serial{1};  // orders nothing

// Inlined, its wide copies of the situation would stall every call (bench/shim).
[[gnu::noinline]] const Choice& remember(Memo& memo, std::uint64_t team, const Situation& situation,
                                         const Selector& selector) {
  memo = {team, situation, selector.choose(situation)};
  return memo.choice;
}

Nodes nodes_of(const p2p::Placement& placement, std::vector<int> members) {
  for (int& member : members) member = placement.node_of(member);
  return Nodes(members);
}

}  // namespace

Team::Team(const Engine& engine, std::vector<int> members, const Selector* selector)
    : selector_(selector != nullptr ? *selector : engine.selector()),
      members_(std::move(members)),
      lineup_(std::accumulate(members_.begin(), members_.end(), std::uint64_t{0}, mix)),
      nodes_(nodes_of(engine.placement(), members_)),
      is_connected_(nodes_.count() == 1 || !engine.leaves_network_to_mpi()),
      rank_(static_cast<int>(std::ranges::find(members_, engine.rank()) - members_.begin())),
      serial_(next_serial.fetch_add(1, std::memory_order_relaxed)) {
  if (rank_ == size()) fail(Fault::argument, "rank {} is not a member", engine.rank());
  for (const OpTraits& op : all_ops)
    shortcuts_[index(op.op)] = selector_.shortcuts(op.op, nodes_, size());
}

const Choice& Team::choose(const Situation& situation) const {
  const std::uint64_t key = (serial_ << 40) + (situation.bytes << 8) + (index(situation.op) << 2) +
                            static_cast<std::uint64_t>(situation.slots);
  Memo& memo = memos[key * 0x9e3779b97f4a7c15 >> (64 - memo_bits)];
  const bool is_known = memo.team == serial_ && memo.situation == situation;
  return is_known ? memo.choice : remember(memo, serial_, situation, selector_);
}

}  // namespace copse::coll
