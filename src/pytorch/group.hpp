#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "pytorch/work.hpp"

namespace copse::pytorch {

// The communicator of a process group, and its unfinished calls. Collectives finish in the order in
// which they were made, so a barrier also ends all earlier ones. Thread-safe.
class Group : public std::enable_shared_from_this<Group> {
 public:
  // As a call's options give them. A negative timeout stands for the group's.
  struct Manner {
    Milliseconds timeout;
    bool is_async;
  };

  // `library` is PyTorch's folder, whose lines are not call sites.
  Group(std::weak_ptr<const Runtime> runtime, Communicator communicator, std::vector<int> job_ranks,
        Milliseconds timeout, std::string library);

  void set_timeout(Milliseconds timeout) { timeout_.store(timeout, std::memory_order_relaxed); }
  std::uint64_t calls() const { return calls_.load(std::memory_order_relaxed); }

  // Errors name a member by its rank in the runtime. Any other number stays as it is.
  int job_rank(int rank) const {
    return rank >= 0 && rank < std::ssize(job_ranks_) ? job_ranks_[rank] : rank;
  }

  // An empty collective runs as a barrier, and copse never sees its arguments. So the caller checks
  // its root and its number of blocks.
  c10::intrusive_ptr<Work> submit(Operation operation, std::span<Collective> collectives,
                                  Manner manner);
  c10::intrusive_ptr<Work> send(const at::Tensor& tensor, int rank, int tag);
  c10::intrusive_ptr<Work> receive(const at::Tensor& tensor, int source, int tag);

  // After either, other ranks' collectives fail with the `reason` instead of waiting for this rank.
  // The first lets those that have been started here go on.
  void leave(const std::string& reason);
  void revoke(const std::string& reason);
  // Revokes the group if another thread is in a collective, which leave() would wait for.
  void interrupt(const std::string& reason);

  // Whether some call has failed or is overdue, so that other ranks cannot be counted on.
  bool is_broken() const;
  // Whether it has been left, and has nothing unfinished.
  bool is_over() const;
  // Once the runtime has ended.
  void fail_unfinished();

 private:
  struct Unfinished {
    c10::intrusive_ptr<Work> work;
    std::size_t
        open_parts;  // its requests that have not ended, and one until all have been started
  };
  using Queue = std::list<Unfinished>;

  Milliseconds timeout() const { return timeout_.load(std::memory_order_relaxed); }
  Communicator communicator() const;
  bool has_unfinished_collectives() const;
  void run(Work& work, std::span<const Collective> collectives);
  void fail(Work& work, const Error& error);
  void start(const c10::intrusive_ptr<Work>& work, Queue& queue, std::size_t count,
             const std::function<Request(std::size_t, Notifier)>& start_one);
  void end_parts(Queue& queue, Queue::iterator entry, std::size_t parts);
  c10::intrusive_ptr<Work> make_work(Operation operation) const;
  void await_turn();

  std::weak_ptr<const Runtime> runtime_;
  int rank_;
  std::vector<int> job_ranks_;
  std::string library_;
  std::shared_ptr<CallbackOrder> order_ = std::make_shared<CallbackOrder>();
  // These three order nothing.
  std::atomic<Milliseconds> timeout_;
  std::atomic<std::uint64_t> calls_{0};
  std::atomic<bool> has_failed_{false};

  std::mutex calling_;  // held during a collective's call, and taken before the next
  mutable std::mutex mutex_;
  Communicator communicator_;  // empty once the group has been left
  Queue collectives_;
  bool is_finishing_collectives_ = false;  // as one thread at a time does, to keep their order
  Queue messages_;
};

}  // namespace copse::pytorch
