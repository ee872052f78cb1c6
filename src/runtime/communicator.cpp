#include "runtime/communicator.hpp"

#include <utility>

namespace copse::runtime {

void Communicator::identify(std::shared_ptr<const coll::Group> group, std::uint64_t birth_id,
                            bool is_lenient) {
  group_ = std::move(group);
  const std::uint64_t id = mix(birth_id, group_->hash());
  log_.identify(group_, id);
  dispatcher_ = std::make_unique<Dispatcher>(runtime_, group_, id, is_lenient);
}

// Its members have all had a part in the same earlier subgroups of this hash, so they count alike.
std::uint64_t Communicator::next_subgroup_id(const coll::Group& group) {
  const std::scoped_lock lock(subgroups_mutex_);
  return mix(mix(context(), digest("subgroup")), subgroups_[group.hash()]++);
}

}  // namespace copse::runtime
