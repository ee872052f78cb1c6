#include "coll/shm/channel.hpp"

namespace copse::coll::shm {

Channel::Channel(int rank, std::span<const Locality> localities, Options options)
    : rank_(rank),
      ranks_(static_cast<int>(localities.size())),
      is_pair_(ranks_ == 2 ? 1 : 0),
      hands_lines_back_(options.hands_lines_back),
      is_lenient_(options.is_lenient) {
  if (ranks_ > trees::Hierarchy::most_flat_ranks)
    node_tree_ = std::make_unique<NodeTree>(rank, localities, options.is_crowded);
}

void Channel::open(std::span<SharedSegment* const> segments) {
  for (SharedSegment* const segment : segments) members_.push_back({segment});
  own_ = segments[rank_];
  doorbell_ = &segments.front()->doorbell;
  // A fold keeps one partial result for each level of halving, its own operand and the total.
  spare_.reserve((log_up(ranks_) + 2) * most_piece_bytes());
  end_turn(0);
}

Channel::~Channel() {
  for (const Member& member : members_)
    member.segment->holders.fetch_sub(1, std::memory_order_release);
}

bool Channel::has_finished(Member& member, std::uint64_t end) {
  if (member.finished < end)
    member.finished = member.segment->finished.load(std::memory_order_acquire);
  return member.finished >= end;
}

bool Channel::poll_all_finished(std::uint64_t end) {
  if (!std::ranges::all_of(members_, [&](Member& member) { return has_finished(member, end); }))
    return false;
  slowest_ = std::ranges::min(members_, {}, &Member::finished).finished;
  return true;
}

bool Channel::has_room_among_neighbors(std::uint64_t round, std::size_t bytes,
                                       std::uint64_t since) {
  const std::uint64_t end = end_of_last_use(round, bytes);
  const auto has_let_go = [&](int rank) { return has_finished(members_[rank], end); };
  return slowest_ >= end || (have_all_finished(std::min(end, since)) &&
                             std::ranges::all_of(node_tree_->neighbors, has_let_go));
}

}  // namespace copse::coll::shm
