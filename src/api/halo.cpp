#include "copse/halo.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>

#include "api/collectives.hpp"
#include "base/pool.hpp"
#include "halo/plan.hpp"

namespace copse {
namespace api {
namespace {

// Such as "1 local + 2 direct". The text is never freed, since a profile's labels outlast the
// plans.
std::string_view summary_of_routes(std::span<const HaloNeighbor> neighbors) {
  std::map<HaloRoute, int> counts;
  for (const HaloNeighbor& neighbor : neighbors) ++counts[neighbor.route];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [route, count] : counts)
    parts.push_back(fmt::format("{} {}", count, name(route)));
  static std::mutex mutex;
  static auto& known = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return *known.insert(parts.empty() ? "no neighbors" : fmt::format("{}", fmt::join(parts, " + ")))
              .first;
}

class ReplayWork final : public coll::Work {
 public:
  ReplayWork(halo::Plan& plan, Op op, GpuStream stream, Doorbell& doorbell)
      : plan_(plan), op_(op), stream_(stream), doorbell_(doorbell) {}

  Progress advance() override {
    return std::exchange(has_begun_, true) ? plan_.advance() : plan_.begin(op_, stream_);
  }
  Doorbell& doorbell() const override { return doorbell_; }

 private:
  halo::Plan& plan_;
  Op op_;
  GpuStream stream_;
  Doorbell& doorbell_;
  bool has_begun_ = false;
};

}  // namespace

// The state behind a copse::Halo. The observer sees it as two persistent collectives: the exchange
// and its reverse.
class PlannedHalo : Immovable {
 public:
  PlannedHalo(Comm::Pointer comm, const Distribution& distribution, std::span<const Output> arrays,
              const HaloOptions& options, const void* site)
      : comm_(std::move(comm)) {
    const auto here = comm_->instance().calling();
    comm_->require_no_call();
    set_up(Op::halo, site, [&] {
      halo::SetupComm setup(comm_->runtime(), comm_->dispatcher(), comm_->next_child_id());
      plan_ = std::make_unique<halo::Plan>(setup, distribution, arrays, options);
    });
    set_up(Op::halo_reverse, site, [] {});
  }

  std::span<const HaloNeighbor> neighbors() const { return plan_->neighbors(); }

  static Request start(const std::shared_ptr<PlannedHalo>& self, Op op, GpuStream stream,
                       Notifier&& notifier);

 private:
  class Replay;

  std::optional<observe::RequestRecord>& record(Op op) { return records_[op == Op::halo ? 0 : 1]; }

  void set_up(Op op, const void* site, auto work) {
    observe::CallScope scope(comm_->log(), {op, Form::persistent}, site);
    scope.end_after([&] {
      if (scope.is_checked()) scope.check({.op = op}, "");
      work();
      if (scope.is_observed()) {
        std::size_t bytes = 0;
        for (const HaloNeighbor& neighbor : neighbors())
          bytes += op == Op::halo ? neighbor.sent_bytes : neighbor.received_bytes;
        scope.describe(
            {{.op = op, .algorithm = summary_of_routes(neighbors()), .form = Form::persistent},
             bytes,
             comm_->group().size()});
        record(op).emplace(comm_->shared_log(), scope);
      }
    });
  }

  Comm::Pointer comm_;
  std::unique_ptr<halo::Plan> plan_;
  std::array<std::optional<observe::RequestRecord>, 2> records_;
  std::atomic<bool> is_replaying_{false};  // a replay's end releases the plan to the next start
};

class PlannedHalo::Replay final : public CollectiveRequest {
 public:
  Replay(const std::shared_ptr<PlannedHalo>& planned, Op op, GpuStream stream, Notifier&& notifier)
      : CollectiveRequest({planned, &planned->comm_->instance()}, std::move(notifier)),
        planned_(*planned),
        op_(op),
        stream_(stream) {}

  void launch(const Pointer& self) override {
    observe::RequestRecord* const call_record = record();
    const Clock::time_point began =
        call_record != nullptr ? QuickClock::now() : Clock::time_point();
    runtime::Runtime& runtime = instance().runtime();
    hand_over(self, [&] {
      runtime.progress().start(this, nullptr, [&](p2p::CompletionListener&) {
        return std::make_unique<ReplayWork>(*planned_.plan_, op_, stream_,
                                            runtime.router()->doorbell());
      });
    });
    if (call_record != nullptr) call_record->count_start({}, began, QuickClock::now() - began);
    arrive(self);
  }

 protected:
  void finish() noexcept override {
    planned_.is_replaying_.store(false, std::memory_order_release);
    CollectiveRequest::finish();
  }

 private:
  observe::RequestRecord* record() override {
    std::optional<observe::RequestRecord>& kept = planned_.record(op_);
    return kept ? &*kept : nullptr;
  }

  PlannedHalo& planned_;  // kept alive by the base class's aliasing pointer to the instance
  Op op_;
  GpuStream stream_;
};

Request PlannedHalo::start(const std::shared_ptr<PlannedHalo>& self, Op op, GpuStream stream,
                           Notifier&& notifier) {
  self->comm_->instance().require_open();
  self->plan_->require_possible(op);
  if (self->is_replaying_.load(std::memory_order_acquire))
    fail(Fault::request, "a halo cannot be started before its last replay has ended");
  ApiRequest::Pointer replay = make_pooled<Replay>(self, op, stream, std::move(notifier));
  self->is_replaying_.store(true, std::memory_order_relaxed);
  replay->launch(replay);
  return Request(std::move(replay));
}

}  // namespace api

Halo::Halo(const Communicator& communicator, const Distribution& distribution,
           const std::vector<Output>& arrays, const HaloOptions& options) {
  communicator.comm();
  planned_ = std::make_shared<api::PlannedHalo>(communicator.comm_, distribution, arrays, options,
                                                __builtin_return_address(0));
}

const std::shared_ptr<api::PlannedHalo>& Halo::planned() const {
  if (!planned_) fail(Fault::argument, "the halo is empty");
  return planned_;
}

void Halo::exchange(GpuStream stream) const { start(stream).wait(); }
void Halo::reverse(GpuStream stream) const { start_reverse(stream).wait(); }

Request Halo::start(GpuStream stream, Notifier notifier) const {
  return api::PlannedHalo::start(planned(), Op::halo, stream, std::move(notifier));
}

Request Halo::start_reverse(GpuStream stream, Notifier notifier) const {
  return api::PlannedHalo::start(planned(), Op::halo_reverse, stream, std::move(notifier));
}

std::span<const HaloNeighbor> Halo::neighbors() const { return planned()->neighbors(); }

}  // namespace copse
