#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "api/core.hpp"
#include "coll/communicator.hpp"
#include "observe/logbook.hpp"

namespace copse::api {

// What a communicator's handles stand for.
class Group : Pinned {
 public:
  using Pointer = std::shared_ptr<Group>;

  // Local. All members give the same `context`, which no other communicator of theirs has.
  Group(std::shared_ptr<Core> core, std::shared_ptr<const coll::Team> team, std::uint64_t context);

  Core& core() const { return *core_; }
  // One that keeps the group too.
  static std::shared_ptr<Core> core_of(const Pointer& group) { return {group, &group->core()}; }
  static std::shared_ptr<observe::Logbook> logbook_of(const Pointer& group) {
    return {group, &group->logbook()};
  }

  const coll::Team& team() const { return *communicator_.team(); }
  coll::Communicator& communicator() { return communicator_; }
  observe::Logbook& logbook() { return logbook_; }

  std::uint64_t context() const { return communicator_.context(); }
  std::uint64_t posts_context() const { return mix(context(), digest("posts")); }
  // Collective.
  std::uint64_t next_halo_context() { return mix(mix(context(), digest("halo")), halos_++); }

  // Between its ranks and the job's. The first throws for one that it does not have.
  int job_rank(int rank) const {
    if (rank < 0 || rank >= team().size()) refuse(rank);
    return team().members()[rank];
  }
  int rank_of(int job_rank) const { return ranks_.empty() ? job_rank : ranks_.at(job_rank); }
  // Throws for one that is named twice, too.
  std::vector<int> job_ranks(std::span<const int> ranks) const;

  // Lasts for one collective call. Callbacks run within blocking ones, at times that differ from
  // rank to rank, so a second call meanwhile is refused.
  class Turn : Pinned {
   public:
    explicit Turn(Group& group);
    ~Turn() { group_.is_in_call_.store(false, std::memory_order_relaxed); }

   private:
    Group& group_;
  };

  // Collective.
  Pointer duplicate();
  // Collective. Each rank gives the job's ranks in its own part, or none and then gets null.
  Pointer split(std::vector<int> members);
  // Collective over `members`, which are ranks of the job.
  Pointer subgroup(std::vector<int> members);

 private:
  [[noreturn]] void refuse(int rank) const;
  std::shared_ptr<const coll::Team> team_of(std::vector<int> members) const;

  std::shared_ptr<Core> core_;
  coll::Communicator communicator_;
  observe::Logbook logbook_;
  std::unordered_map<int, int> ranks_;  // empty where they are the job's
  std::uint64_t duplicates_ = 0;
  std::uint64_t splits_ = 0;
  std::uint64_t halos_ = 0;
  std::atomic<bool> is_in_call_{false};  // orders nothing
  std::mutex mutex_;
  std::map<std::uint64_t, std::uint64_t> subgroups_;  // how many there have been, of each lineup
};

// Of a program's handle, which may be empty.
inline const Group& required(const Group::Pointer& group) {
  if (!group) fail(Fault::argument, "the communicator is empty");
  return *group;
}

}  // namespace copse::api
