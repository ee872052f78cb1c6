#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "copse/neighbors.hpp"
#include "observe/call_log.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::runtime {

// A communicator of the program's, under the shim or the C++ API. Its requests keep it alive.
//
// It gets its context id when it is made, with no message. The id is a hash of its parent's, of a
// count of the constructor calls on that parent, and of its members.
// NOLINTNEXTLINE(misc-multiple-inheritance): the second base has no state
class Communicator : public std::enable_shared_from_this<Communicator>, Immovable {
 public:
  using Pointer = std::shared_ptr<Communicator>;

  // It has no context id until identify(). `client` is null under the shim, and keeps the runtime.
  explicit Communicator(Runtime& runtime, std::shared_ptr<Client> client = nullptr)
      : client_(std::move(client)), runtime_(runtime), log_(runtime.observer()) {}

  // Local, at most once, and before the first call. All members give the same arguments. No other
  // communicator of this group has this `birth_id`. See coll/leniency.hpp for `is_lenient`.
  void identify(std::shared_ptr<const coll::Group> group, std::uint64_t birth_id,
                bool is_lenient = false);

  // Both give the birth id of a communicator that is made from this one. For the first all ranks
  // call, in one order. For the second only the new `group` does, and any thread may.
  std::uint64_t next_child_id() { return mix(context(), ++children_); }
  std::uint64_t next_subgroup_id(const coll::Group& group);

  Runtime& runtime() const { return runtime_; }
  Client& client() const { return *client_; }

  // copse can run its collectives only if it has a context id. The two after this need one.
  bool is_identified() const { return dispatcher_ != nullptr; }
  Dispatcher& dispatcher() const { return *dispatcher_; }
  std::uint64_t context() const { return dispatcher_->context(); }

  // A communicator without a context id may still be given its group, for the profile.
  bool has_group() const { return group_ != nullptr; }
  void set_group(std::shared_ptr<const coll::Group> group) { group_ = std::move(group); }
  const coll::Group& group() const { return *group_; }
  const std::shared_ptr<const coll::Group>& shared_group() const { return group_; }

  observe::CallLog& log() { return log_; }
  std::shared_ptr<observe::CallLog> shared_log() { return {shared_from_this(), &log_}; }

  // What a host knows of its communicator. The runtime only keeps it.
  struct Hosted {
    std::atomic<std::uintptr_t> handle{0};  // orders nothing
    const char* obstacle = nullptr;         // why the host must run all its calls
    bool is_from_session = false;           // and so may be used without MPI_Init
    std::optional<Neighbors> topology;
  };
  Hosted& hosted() { return hosted_; }

 private:
  std::shared_ptr<Client> client_;
  Runtime& runtime_;
  std::shared_ptr<const coll::Group> group_;
  std::unique_ptr<Dispatcher> dispatcher_;
  observe::CallLog log_;
  Hosted hosted_;
  std::uint64_t children_ = 0;
  std::mutex subgroups_mutex_;
  std::map<std::uint64_t, std::uint64_t> subgroups_;  // how many there have been, by their hash
};

}  // namespace copse::runtime
