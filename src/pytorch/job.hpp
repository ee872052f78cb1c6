// The process's one runtime, which all its groups share. The first group starts it, and it ends
// with the default group or with the process.
//
// Ending is collective, and waits for ranks that are still at work. A rank that has met with an
// error cannot count on the others, and waits only briefly. Their calls then fail, and name it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pytorch/group.hpp"
#include "pytorch/store_bootstrap.hpp"

namespace copse::pytorch {

// Thread-safe. The one object lasts as long as the process.
class Job {
 public:
  // `library` is PyTorch's folder.
  std::shared_ptr<Group> open(const c10d::DistributedBackendOptions& options,
                              const std::string& library);
  void close(const std::shared_ptr<Group>& group);

  // PyTorch has a new default group. If the last was another back end's, nobody has ended the job.
  void end_if_orphaned();
  // For a process that will end without its exit handlers.
  void end_before_exit();

  // Python is about to end. Only the exit status will tell whether the rank has failed, so the
  // groups stay open until then.
  void prepare_for_exit();

 private:
  // Why this rank cannot wait for the others, if it cannot.
  using Failure = std::optional<std::string>;

  void start(const c10d::DistributedBackendOptions& options, std::vector<std::int64_t> members);
  std::vector<int> ranks_of(const std::vector<std::int64_t>& members) const;
  // Runs `leave` under the mutex and without Python's lock. It gets a failure if the thread is
  // handling an exception. In a forked child it does not run.
  void when_leaving(const std::function<void(const Failure&)>& leave);
  void end(Failure failure);
  bool meet_to_finish(bool is_hurried, Request& meeting) const;
  static void end_at_exit(int status, void*);

  std::mutex mutex_;  // guards the rest
  std::unique_ptr<StoreBootstrap> bootstrap_;
  std::shared_ptr<Runtime> runtime_;   // null between jobs
  std::vector<std::int64_t> members_;  // PyTorch's global rank of each of the runtime's
  std::vector<std::shared_ptr<Group>> groups_;
  std::shared_ptr<Group> default_group_;
  bool has_dropped_broken_group_ = false;
  // A TCPStore's server stays until the next start. Otherwise a rank that starts again could reach
  // the old server just before it goes.
  c10::intrusive_ptr<c10d::Store> last_server_;
  bool is_exiting_ = false;
};

}  // namespace copse::pytorch
