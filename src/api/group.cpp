#include "api/group.hpp"

#include <algorithm>
#include <utility>

namespace copse::api {

Group::Group(std::shared_ptr<Core> core, std::shared_ptr<const coll::Team> team,
             std::uint64_t context)
    : core_(std::move(core)),
      communicator_(core_->home().engine(), std::move(team), context),
      logbook_(core_->home().observer(), communicator_.team(), context) {
  const std::vector<int>& members = this->team().members();
  if (std::ranges::is_sorted(members) && members.back() == std::ssize(members) - 1) return;
  for (int rank = 0; rank < std::ssize(members); ++rank) ranks_.emplace(members[rank], rank);
}

Group::Turn::Turn(Group& group) : group_(group) {
  if (group.is_in_call_.load(std::memory_order_relaxed)) {
    fail(Fault::request,
         "a collective has been called while a blocking one on the same communicator is under way. "
         "Give callbacks and other threads a duplicate");
  }
  group.is_in_call_.store(true, std::memory_order_relaxed);
}

void Group::refuse(int rank) const {
  fail(Fault::rank, "there is no rank {}: the communicator has 0 to {}", rank, team().size() - 1);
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

Group::Pointer Group::duplicate() {
  return std::make_shared<Group>(core_, communicator_.team(),
                                 mix(mix(context(), digest("duplicate")), duplicates_++));
}

std::shared_ptr<const coll::Team> Group::team_of(std::vector<int> members) const {
  return std::make_shared<const coll::Team>(core_->home().engine(), std::move(members),
                                            &team().selector());
}

// All ranks take part in every split, so one count serves for all lineups.
Group::Pointer Group::split(std::vector<int> members) {
  const std::uint64_t this_split = mix(mix(context(), digest("split")), splits_++);
  if (members.empty()) return nullptr;
  const auto part = team_of(std::move(members));
  return std::make_shared<Group>(core_, part, mix(this_split, part->lineup()));
}

// Its members have all had a part in the same earlier ones of its lineup, so they count alike.
Group::Pointer Group::subgroup(std::vector<int> members) {
  auto part = team_of(std::move(members));
  const std::scoped_lock lock(mutex_);
  const std::uint64_t lineup = part->lineup();
  return std::make_shared<Group>(core_, std::move(part),
                                 mix(mix(context(), lineup), subgroups_[lineup]++));
}

}  // namespace copse::api
