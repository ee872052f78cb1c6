#pragma once

#include <atomic>
#include <list>
#include <memory>
#include <mutex>

#include "coll/request.hpp"
#include "coll/scheduler.hpp"
#include "coll/worker.hpp"

namespace copse::coll {

// Work that no call waits for, and that may outlive its communicator. It reports a failure by
// revoking its call. Thread-safe.
class Background : Pinned {
 public:
  Background(Scheduler& scheduler, Worker& worker) : scheduler_(scheduler), worker_(worker) {}
  ~Background() { worker_.stop(); }

  // `work` owns all that it points to. `weight` is its share of the load.
  void add(std::unique_ptr<Request::Work> work, std::size_t weight);

  // The sum of the weights of unfinished work.
  std::size_t load() const { return load_.load(std::memory_order_relaxed); }

 private:
  struct Item final : Chore {
    Item(Background& background, std::unique_ptr<Request::Work> given, std::size_t given_weight)
        : owner(background), work(std::move(given)), weight(given_weight) {}

    Progress advance() noexcept override;
    void finish() noexcept override;

    Background& owner;
    std::unique_ptr<Request::Work> work;
    std::size_t weight;
    std::list<Item>::iterator place;
  };

  Scheduler& scheduler_;
  Worker& worker_;
  std::atomic<std::size_t> load_{0};  // orders nothing
  std::mutex mutex_;
  std::list<Item> items_;
};

}  // namespace copse::coll
