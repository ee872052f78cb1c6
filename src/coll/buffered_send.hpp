#pragma once

#include <atomic>
#include <memory>

#include "base/clock.hpp"
#include "base/scratch.hpp"
#include "coll/collective.hpp"
#include "coll/group.hpp"
#include "coll/work.hpp"
#include "node/channel.hpp"

namespace copse::coll {

// The part in a collective of a rank that may run ahead (see leniency.hpp). It works on a copy of
// its data. If only its receivers keep it waiting, it releases the caller and goes on in the
// background, where it may outlive its communicator.
class BufferedSend final : public Work {
 public:
  // The memory, in units of 4 KiB, that a process's buffered sends hold in the background.
  using Load = std::atomic<std::size_t>;  // orders nothing

  struct Options {
    bool is_blocking;
    bool moves_in_background;
    bool goes_by_host;  // which has memory of its own for each message
  };

  // `channel` is the communicator's, and may be null. `make_work` is given the copy.
  BufferedSend(const Collective& call, std::shared_ptr<const Group> group,
               std::shared_ptr<node::Channel> channel, Load& load, Options options, auto make_work)
      : group_(std::move(group)),
        channel_(std::move(channel)),
        load_(load),
        options_(options),
        call_(call) {
    copy_arguments(call);
    work_ = make_work(call_);
  }
  ~BufferedSend() override {
    if (weight_ > 0) load_.fetch_sub(weight_, std::memory_order_relaxed);
  }

  Progress advance() override { return work_->advance(); }
  Doorbell& doorbell() const override { return work_->doorbell(); }
  bool needs_polling() const override { return work_->needs_polling(); }
  Awaited awaited() const override { return work_->awaited(); }
  bool holds_starter() const override { return options_.is_blocking && needs_caller(); }
  bool releases_caller() override;

 private:
  void copy_arguments(const Collective& given);
  bool needs_caller() const;

  std::shared_ptr<const Group> group_;
  std::shared_ptr<node::Channel> channel_;
  Load& load_;
  Options options_;
  std::size_t weight_ = 0;  // its share of the load, once it is in the background
  Clock::time_point waiting_since_;

  Scratch data_;
  PooledVector<std::size_t> input_starts_;
  PooledVector<std::size_t> output_starts_;
  Neighbors neighbors_;
  datav::Reduction reduction_;
  Collective call_;
  std::unique_ptr<Work> work_;
};

}  // namespace copse::coll
