#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/settings.hpp"
#include "coll/buffered_send.hpp"
#include "coll/group.hpp"
#include "coll/workspace.hpp"
#include "observe/observer.hpp"
#include "p2p/router.hpp"
#include "runtime/progress_engine.hpp"

namespace copse::runtime {

// An MPI under the runtime, which can run the calls that copse leaves to it.
struct HostOptions {
  const char* obstacle = nullptr;  // why it must run all of them. It outlives the runtime
  std::unique_ptr<p2p::HostTransport> transport{};  // null if libfabric is to connect the nodes
  std::string_view unseen{};  // why some calls do not reach copse; usually empty
  std::string version{};      // the first line of its own words for it
};

// copse in one process: the settings, the connections, progress and observing. It outlives its
// communicators.
class Runtime : Immovable {
 public:
  // Collective over the job. Throws, alike on all ranks, if a setting is bad or differs between
  // them. If the ranks cannot be connected it does not throw, but chooses `mpi` for every call.
  // All ranks give the same kind of `host`.
  Runtime(p2p::Bootstrap bootstrap, Settings settings, std::optional<HostOptions> host = {});
  ~Runtime();

  // Collective over the job, and the last communication. `report` runs once observing has ended,
  // while the ranks are still connected.
  void finish(const std::function<void()>& report = {});

  // The shim shares its runtime with the C++ API, so that a program which uses both has one set of
  // connections and one profile. Null ends that.
  static void share(const std::shared_ptr<Runtime>& runtime);
  // Null unless one is shared, and its endpoint reaches all ranks.
  static std::shared_ptr<Runtime> shared();

  int rank() const { return bootstrap_.rank; }
  int ranks() const { return bootstrap_.ranks; }
  const Settings& settings() const { return settings_; }
  const p2p::Bootstrap& bootstrap() const { return bootstrap_; }
  const p2p::Placement& placement() const { return *placement_; }
  ProgressEngine& progress() const { return *progress_; }
  observe::Observer& observer() const { return *observer_; }

  const coll::Selector& selector() const { return *selector_; }
  // One that passes over the rules that name `mpi`. One thread asks at a time.
  const coll::Selector& selector_without_mpi();

  // `members` are ranks of the job. `selector` replaces the runtime's, and outlives the group.
  std::shared_ptr<const coll::Group> make_group(std::vector<int> members,
                                                const coll::Selector* selector = nullptr) const;
  std::shared_ptr<const coll::Group> make_world_group() const;

  // Null if every call goes to the host unobserved, or if the ranks could not be connected.
  p2p::Router* router() const { return router_.get(); }
  const std::optional<Error>& connection_failure() const { return connection_failure_; }

  // The rest needs a router.
  coll::WorkspacePool& workspaces() { return workspaces_; }
  coll::BufferedSend::Load& buffered_load() { return buffered_load_; }
  // For transfers that the router has been given. It throws if that has failed.
  void wait_for(std::span<const p2p::Transfer> transfers) const;

 private:
  // In runtime_startup.cpp.
  observe::Observer::Files apply_settings();
  std::vector<SharedSetting> shared_settings() const;
  void require_equal_settings(std::span<const p2p::ProcessInfo> all) const;
  void connect(std::span<const p2p::ProcessInfo> all, std::unique_ptr<p2p::HostTransport> host);
  void engage_worker();

  p2p::Bootstrap bootstrap_;
  Settings settings_;
  bool has_host_;
  std::unique_ptr<coll::Selector> selector_;
  std::unique_ptr<coll::Selector> selector_without_mpi_;
  std::unique_ptr<p2p::Placement> placement_;
  std::optional<Error> connection_failure_;
  std::unique_ptr<p2p::Router> router_;
  coll::WorkspacePool workspaces_;
  coll::BufferedSend::Load buffered_load_{0};
  std::unique_ptr<ProgressEngine> progress_;
  std::unique_ptr<observe::Observer> observer_;
};

}  // namespace copse::runtime
