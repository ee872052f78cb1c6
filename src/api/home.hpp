#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "coll/engine.hpp"
#include "observe/observer.hpp"

namespace copse::api {

// A process's engine and its observer. The shim lends its own to the C++ API, so that a program
// which uses both has one set of connections and one profile.
class Home : Pinned {
 public:
  // Collective over the job, as are those two's constructors.
  Home(const p2p::Bootstrap& bootstrap, const Environment& environment,
       std::optional<coll::HostMpi> mpi = {});
  ~Home();

  coll::Engine& engine() { return engine_; }
  observe::Observer& observer() { return observer_; }
  // The same on all ranks of its job, and never 0.
  std::uint64_t job() const { return job_; }

  // Nothing is lent unless all ranks are connected.
  static void lend(const std::shared_ptr<Home>& home);
  // Null if none is.
  static std::shared_ptr<Home> lent();
  // For an engine on which a runtime has left its messages behind. The next makes its own.
  static void withdraw();
  // `give_back` is called at the end of the loan, and replaces any other.
  static void on_recall(std::function<void()> give_back);
  static void end_loan();

 private:
  coll::Engine engine_;
  observe::Observer observer_;
  std::uint64_t job_;
};

}  // namespace copse::api
