#pragma once

#include <memory>
#include <optional>

#include "base/settings.hpp"
#include "coll/background.hpp"
#include "coll/scheduler.hpp"
#include "coll/selector.hpp"
#include "coll/shm/board_pool.hpp"
#include "coll/worker.hpp"
#include "coll/workspace.hpp"
#include "p2p/transport.hpp"

namespace copse::coll {

// An MPI under the engine, which can run the calls that the engine leaves to it.
struct HostMpi {
  const char* obstacle = nullptr;  // why it must run all of them. It outlives the engine
};

// All that the communicators of one process share. It outlives them.
class Engine : Pinned {
 public:
  // Collective over the job. Throws, alike on all ranks, if a setting is bad or differs between
  // them. If the ranks cannot be connected it does not throw, but chooses `mpi` for every call.
  // All ranks give the same `mpi`.
  explicit Engine(p2p::Bootstrap bootstrap, const Environment& environment = copse_environment(),
                  std::optional<HostMpi> mpi = {});

  // Collective over the job, for a caller that has no MPI to leave calls to. Throws alike on all
  // ranks if they cannot be connected.
  void require_runtime();

  // Collective over the job, and the last use of the engine.
  void finish();

  int rank() const { return bootstrap_.rank; }
  int ranks() const { return bootstrap_.ranks; }
  const Settings& settings() const { return settings_; }
  const Selector& selector() const { return *selector_; }
  // One that passes over `mpi`. The engine has a runtime, and one thread asks at a time.
  const Selector& selector_without_mpi();
  const p2p::Placement& placement() const { return *placement_; }
  const p2p::Bootstrap& bootstrap() const { return bootstrap_; }

  // Whether each node's ranks are connected only to each other, because the MPI has an RDMA network
  // between the nodes. It must then run the calls that span nodes.
  bool leaves_network_to_mpi() const { return reach_ == p2p::Reach::node; }

  // Why the ranks could not be connected.
  const std::optional<Error>& connection_failure() const { return connection_failure_; }

  // Waits for something that is not ours, and keeps all that is moving meanwhile.
  void wait_until(const std::function<bool()>& is_done);
  // For transfers that the endpoint has been given. It throws if that has failed.
  void wait_for(std::span<const p2p::Transfer> transfers);

  // What running a collective takes. It exists unless every call goes to the MPI unobserved.
  struct Runtime {
    Runtime(const p2p::Bootstrap& bootstrap, const p2p::Placement& placement,
            const Settings& settings, p2p::Reach reach);

    p2p::Transport transport;
    shm::BoardPool boards;
    WorkspacePool workspaces;
    Scheduler scheduler;
    Worker worker;
    Background background;
  };
  Runtime* runtime() const { return runtime_.get(); }

 private:
  bool mpi_has_better_network() const;
  void connect();
  void load_settings(const Environment& environment);
  void require_equal_settings() const;

  p2p::Bootstrap bootstrap_;
  bool has_mpi_;
  Settings settings_;
  std::unique_ptr<Selector> selector_;
  std::unique_ptr<Selector> selector_without_mpi_;
  std::unique_ptr<p2p::Placement> placement_;
  p2p::Reach reach_ = p2p::Reach::job;
  std::optional<Error> connection_failure_;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace copse::coll
