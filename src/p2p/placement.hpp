#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/machine.hpp"
#include "base/settings.hpp"
#include "base/topology.hpp"
#include "copse/nodes.hpp"
#include "node/file_server.hpp"

namespace copse::p2p {

// What each rank tells all others at start-up. Every byte costs a job of p ranks p squared.
struct ProcessInfo {
  // Finding the locality takes milliseconds.
  static ProcessInfo here(bool needs_locality = false);

  void set_cores(const CoreSet& cores);

  std::uint64_t machine = 0;
  // Its secret is random. The next member takes its padding.
  [[no_unique_address]] node::FileOwner process{};
  std::int32_t memory_descriptor = -1;  // of the rank's NodeMemory, or -1 if it has none
  std::uint64_t start_nanoseconds = 0;  // by the time of day
  std::uint32_t settings_hash = 0;
  // A hash of the rank's affinity mask. The masks of two ranks are nearly always equal or disjoint.
  std::uint32_t cores_hash = 0;
  std::uint16_t core_count = 0;
  Locality locality{};
  bool has_bad_setting = false;
  // The most cores that the rank's control group may keep busy, or 0 for 256 and more.
  std::uint8_t core_quota = 0;
};
static_assert(sizeof(ProcessInfo) == 56);

// Which ranks share a node. A node is a machine, unless the settings cut machines into several.
// A rank is local if it is in this rank's node. Of any other, only its node and place are kept.
class Placement {
 public:
  Placement(int rank, std::span<const ProcessInfo> all, const Settings& settings);

  int rank() const { return rank_; }
  int ranks() const { return static_cast<int>(nodes_->by_node().size()); }

  // The key is a secret of the job's, and the number is higher for a later job. All ranks have the
  // same values.
  std::uint64_t job_key() const { return job_key_; }
  std::uint64_t job_number() const { return job_number_; }

  // Nodes and machines are numbered in the order of their first ranks.
  const std::shared_ptr<const Nodes>& nodes() const { return nodes_; }
  int node_of(int rank) const { return nodes_->node_of(rank); }
  int machine_of(int rank) const { return machines_[node_of(rank)]; }
  int node_count() const { return nodes_->count(); }
  int machine_count() const { return machine_count_; }
  int leader_of(int node) const { return nodes_->member(node, 0); }

  bool is_local(int rank) const { return node_of(rank) == node_; }
  std::span<const int> local_ranks() const {
    return nodes_->by_node().subspan(nodes_->start(node_), nodes_->size(node_));
  }
  // For these two, `rank` must be local. Its place is its position in local_ranks().
  int place_of(int rank) const { return nodes_->place_of(rank); }
  const ProcessInfo& info_of(int rank) const { return local_infos_[place_of(rank)]; }

  // How many lower ranks run on this rank's machine, and on its socket.
  int place_on_machine() const { return place_on_machine_; }
  int place_on_socket() const { return place_on_socket_; }

  // Whether this machine has more ranks than cores for them. All its ranks agree.
  bool is_crowded() const { return ranks_per_core_ > 1; }
  int ranks_per_core() const { return ranks_per_core_; }
  // Of any machine, or 1 if the settings state a topology. Algorithms are chosen by it, so all
  // ranks of the job agree.
  int most_ranks_per_core() const { return most_ranks_per_core_; }

 private:
  void assume_topology(const std::string& description);
  void survey_machines(std::span<const ProcessInfo> all);

  int rank_;
  std::uint64_t job_key_;
  std::uint64_t job_number_;
  std::shared_ptr<const Nodes> nodes_;
  int node_ = 0;
  std::vector<int> machines_;  // of each node
  int machine_count_ = 0;
  std::vector<ProcessInfo> local_infos_;
  int place_on_machine_ = 0;
  int place_on_socket_ = 0;
  int ranks_per_core_ = 1;
  int most_ranks_per_core_ = 1;
};

}  // namespace copse::p2p
