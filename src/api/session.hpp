#pragma once

#include <memory>
#include <optional>

#include "api/group.hpp"
#include "api/quiescence.hpp"
#include "copse/runtime.hpp"

namespace copse::api {

// A runtime from its start to its finish. It runs on the shim's engine if all its ranks share one,
// and otherwise on its own.
class Session : Pinned {
 public:
  // Collective. Both fail alike on all ranks.
  Session(const p2p::Bootstrap& bootstrap, const Options& options);
  static std::shared_ptr<Session> start(const Bootstrap& bootstrap, const Options& options);

  const std::shared_ptr<Core>& core() const { return core_; }
  const Group::Pointer& world() const { return world_; }
  Traffic traffic() const;

  // Collective.
  void quiesce();
  void finish();
  // The same, but it prints its errors. With an exception on its way, it abandons the job.
  void end() noexcept;

 private:
  // A process has one session at a time.
  class Turn : Pinned {
   public:
    Turn();
    ~Turn();
  };

  void say_farewell() const;
  void abandon(const Error& cause) noexcept;

  std::optional<Turn> turn_;
  int exceptions_at_start_ = std::uncaught_exceptions();
  bool is_alone_;
  bool is_borrowing_ = false;
  std::shared_ptr<Core> core_;
  Group::Pointer world_;
  std::unique_ptr<Quiescence> quiescence_;
  std::uint64_t frames_at_start_ = 0;
};

}  // namespace copse::api
