#include "p2p/placement.hpp"

#include <chrono>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "copse/arithmetic.hpp"

namespace copse::p2p {

ProcessInfo ProcessInfo::here(bool needs_locality) {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  ProcessInfo info{
      .machine = machine_id(),
      .process = node::FileOwner::here(random_word()),
      .start_nanoseconds = static_cast<std::uint64_t>(now / std::chrono::nanoseconds(1))};
  info.set_cores(allowed_cores());
  if (const int quota = copse::core_quota().value_or(0); std::in_range<std::uint8_t>(quota))
    info.core_quota = static_cast<std::uint8_t>(quota);
  if (needs_locality) info.locality = Topology().locate(allowed_cores());
  return info;
}

void ProcessInfo::set_cores(const CoreSet& cores) {
  cores_hash = static_cast<std::uint32_t>(std::hash<CoreSet>()(cores));
  core_count = static_cast<std::uint16_t>(cores.count());
}

Placement::Placement(int rank, std::span<const ProcessInfo> all, const Settings& settings)
    : rank_(rank),
      job_key_(mix(all.front().process.secret, digest("job"))),
      job_number_(all.front().start_nanoseconds) {
  struct Machine {
    int number;
    int ranks = 0;
    int open_node = 0;
  };
  const int node_size = settings.transport == TransportChoice::ofi ? 1 : settings.ranks_per_node;
  std::map<std::uint64_t, Machine> machines;
  std::vector<int> nodes;
  nodes.reserve(all.size());
  for (const ProcessInfo& info : all) {
    const auto [entry, is_new] =
        machines.try_emplace(info.machine, Machine{static_cast<int>(machines.size())});
    Machine& machine = entry->second;
    if (is_new || (node_size > 0 && machine.ranks % node_size == 0)) {
      machine.open_node = static_cast<int>(machines_.size());
      machines_.push_back(machine.number);
    }
    ++machine.ranks;
    nodes.push_back(machine.open_node);
  }
  machine_count_ = static_cast<int>(machines.size());
  nodes_ = std::make_shared<const Nodes>(nodes);
  node_ = nodes[rank];
  for (const int local : local_ranks()) local_infos_.push_back(all[local]);
  survey_machines(all);
  if (!settings.topology.empty()) assume_topology(settings.topology);
}

void Placement::assume_topology(const std::string& description) {
  const std::vector<Locality> cores = Topology::cores_of(description);
  if (std::ssize(cores) < nodes_->largest()) {
    fail(Fault::setting, "COPSE_TOPOLOGY has {} cores, which is too few for {} ranks a node",
         cores.size(), nodes_->largest());
  }
  for (std::size_t place = 0; place < local_infos_.size(); ++place)
    local_infos_[place].locality = cores[place];
  most_ranks_per_core_ = 1;
}

void Placement::survey_machines(std::span<const ProcessInfo> all) {
  struct Load {
    int ranks_per_core() const { return divide_up(ranks, std::clamp(cores, 1, quota)); }

    std::set<std::uint32_t> core_sets;
    int cores = 0;
    int quota = std::numeric_limits<int>::max();
    int ranks = 0;
  };
  std::vector<Load> loads(machine_count_);
  for (int rank = 0; rank < ranks(); ++rank) {
    const ProcessInfo& other = all[rank];
    Load& load = loads[machine_of(rank)];
    if (load.core_sets.insert(other.cores_hash).second) load.cores += other.core_count;
    if (other.core_quota > 0) load.quota = std::min<int>(load.quota, other.core_quota);
    ++load.ranks;
    if (rank >= rank_ || machine_of(rank) != machine_of(rank_)) continue;
    ++place_on_machine_;
    if (other.locality.socket == all[rank_].locality.socket) ++place_on_socket_;
  }
  ranks_per_core_ = loads[machine_of(rank_)].ranks_per_core();
  for (const Load& load : loads)
    most_ranks_per_core_ = std::max(most_ranks_per_core_, load.ranks_per_core());
}

}  // namespace copse::p2p
