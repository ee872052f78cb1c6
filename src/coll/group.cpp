#include "coll/group.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>
#include <utility>

#include "coll/flat.hpp"
#include "trees/levels.hpp"

namespace copse::coll {
namespace {

struct CachedChoice {
  std::uint64_t group = 0;
  Situation situation;
  Choice choice;
};

constexpr int choice_cache_bits = 5;
constinit thread_local std::array<CachedChoice, 1 << choice_cache_bits> choice_cache;

std::atomic<std::uint64_t> next_serial{1};  // orders nothing

// Inlined, its wide copies of the situation would stall every call (bench/shim).
[[gnu::noinline]] const Choice& choose_and_cache(CachedChoice& cached, std::uint64_t group,
                                                 const Situation& situation,
                                                 const Selector& selector) {
  cached = {group, situation, selector.choose(situation)};
  return cached.choice;
}

std::shared_ptr<const Nodes> nodes_of(const p2p::Placement& placement, std::vector<int> members) {
  for (int& member : members) member = placement.node_of(member);
  return std::make_shared<const Nodes>(members);
}

// Where ranks share cores, each level would wait for the scheduler to go round, so there is only
// one.
std::unique_ptr<const Levels> levels_of(const p2p::Placement& placement, const Call& call,
                                        std::span<const int> members) {
  const Ranks ranks = call.node_ranks();
  if (ranks.size() <= Levels::most_flat_ranks || placement.most_ranks_per_core() > 1)
    return nullptr;
  std::vector<Locality> localities;
  for (const int rank : ranks) localities.push_back(placement.info_of(members[rank]).locality);
  return std::make_unique<const Levels>(trees::levels_of(ranks, localities));
}

}  // namespace

Group::Group(const p2p::Placement& placement, std::vector<int> members, const Selector& selector)
    : selector_(selector),
      members_(std::move(members)),
      is_in_job_order_(std::ranges::is_sorted(members_) && !members_.empty() &&
                       members_.back() == size() - 1),
      hash_(std::accumulate(members_.begin(), members_.end(), std::uint64_t{0}, mix)),
      nodes_(is_in_job_order_ && size() == placement.ranks() ? placement.nodes()
                                                             : nodes_of(placement, members_)),
      rank_(static_cast<int>(std::ranges::find(members_, placement.rank()) - members_.begin())),
      serial_(next_serial.fetch_add(1, std::memory_order_relaxed)) {
  if (rank_ == size()) fail(Fault::argument, "rank {} is not a member", placement.rank());
  levels_ = levels_of(placement, {.rank = rank_, .nodes = nodes_.get()}, members_);
  for (const OpTraits& op : all_ops)
    shortcuts_[index(op.op)] = selector_.shortcuts(op.op, *nodes_, size());
}

void Group::refuse(int rank) const {
  fail(Fault::rank, "there is no rank {}: the communicator has 0 to {}", rank, size() - 1);
}

std::vector<int> Group::job_ranks(std::span<const int> ranks) const {
  std::vector<int> sorted(ranks.begin(), ranks.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    fail(Fault::rank, "rank {} is in the list twice", *twice);
  std::vector<int> members(ranks.size());
  std::ranges::transform(ranks, members.begin(), [&](int rank) { return job_rank(rank); });
  return members;
}

int Group::look_up(int job_rank) const {
  std::call_once(ranks_are_indexed_, [&] {
    for (int rank = 0; rank < size(); ++rank) ranks_.emplace(members_[rank], rank);
  });
  return ranks_.at(job_rank);
}

// An operator can rule out only other algorithms, and what fits in one piece is flat if it is
// shorter.
bool Group::find_out_if_flat(Op op, std::size_t bytes) const {
  const std::uint64_t size_class = std::uint64_t{1} << SizeClasses::number_of(bytes);
  if ((not_flat_[index(op)].load(std::memory_order_relaxed) & size_class) != 0) return false;
  const std::size_t longest_bytes = size_class - 1;
  const bool is_flat =
      Flat::runs(selector_.choose(situation(op, longest_bytes)).plan, size(), longest_bytes);
  (is_flat ? flat_ : not_flat_)[index(op)].fetch_or(size_class, std::memory_order_relaxed);
  return is_flat;
}

const Choice& Group::choose(const Situation& situation) const {
  const std::uint64_t key = (serial_ << 40) + (situation.bytes << 8) + (index(situation.op) << 2) +
                            (situation.is_internal ? 1 : 0);
  CachedChoice& cached = choice_cache[key * 0x9e3779b97f4a7c15 >> (64 - choice_cache_bits)];
  const bool is_known = cached.group == serial_ && cached.situation == situation;
  return is_known ? cached.choice : choose_and_cache(cached, serial_, situation, selector_);
}

}  // namespace copse::coll
