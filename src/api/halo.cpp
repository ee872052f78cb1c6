#include "copse/halo.hpp"

#include <fmt/format.h>

#include <map>
#include <memory_resource>
#include <mutex>
#include <set>

#include "api/collectives.hpp"
#include "base/free_lists.hpp"
#include "halo/plan.hpp"

namespace copse {
namespace api {
namespace {

// Such as "1 local + 2 direct". A profile's labels outlast the plans.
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

// For replays. Any thread may be the last to hold one, so a thread's own shelf would run empty.
class ReplayMemory final : public std::pmr::memory_resource {
 public:
  // Never destroyed, since a global request may outlast it.
  static std::pmr::polymorphic_allocator<> allocator() {
    static auto* const only = new ReplayMemory;
    return only;
  }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    return lists_.allocate(bytes, alignment);
  }
  void do_deallocate(void* memory, std::size_t bytes, std::size_t alignment) override {
    const std::scoped_lock lock(mutex_);
    lists_.deallocate(memory, bytes, alignment);
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  std::mutex mutex_;
  FreeLists lists_;
};

}  // namespace

// A plan, as the observer and the requests see it: two persistent collectives.
class PlannedHalo : Pinned {
 public:
  PlannedHalo(Group::Pointer group, const Distribution& distribution,
              std::span<const Output> arrays, const HaloOptions& options, const void* site)
      : group_(std::move(group)) {
    const auto here = group_->core().calling();
    const Group::Turn turn(*group_);
    set_up(Op::halo, site, [&] {
      halo::Parley parley(group_->core().home().engine(), group_->communicator(),
                          group_->next_halo_context());
      plan_ = std::make_unique<halo::Plan>(parley, distribution, arrays, options);
    });
    set_up(Op::halo_reverse, site, [] {});
  }

  std::span<const HaloNeighbor> neighbors() const { return plan_->neighbors(); }

  static Request start(const std::shared_ptr<PlannedHalo>& self, Op op, GpuStream stream,
                       Notifier&& notifier);

 private:
  class Replay;

  std::optional<observe::Ticket>& ticket(Op op) { return tickets_[op == Op::halo ? 0 : 1]; }

  void set_up(Op op, const void* site, auto work) {
    observe::Visit visit(group_->logbook(), {op, Form::persistent}, site);
    visit.end_after([&] {
      if (visit.is_checked()) visit.check({.op = op}, "");
      work();
      if (visit.is_observed()) {
        std::size_t bytes = 0;
        for (const HaloNeighbor& neighbor : neighbors())
          bytes += op == Op::halo ? neighbor.sent_bytes : neighbor.received_bytes;
        visit.describe(
            {{.op = op, .algorithm = summary_of_routes(neighbors()), .form = Form::persistent},
             bytes,
             group_->team().size()});
        ticket(op).emplace(Group::logbook_of(group_), visit);
      }
    });
  }

  Group::Pointer group_;
  std::unique_ptr<halo::Plan> plan_;
  std::array<std::optional<observe::Ticket>, 2> tickets_;
  std::atomic<bool> is_replaying_{false};  // a replay's end releases the plan to the next start
};

// NOLINTNEXTLINE(misc-multiple-inheritance): the program's request and its work, in one allocation
class PlannedHalo::Replay final : public Started, public coll::Chore {
 public:
  Replay(const std::shared_ptr<PlannedHalo>& planned, Op op, GpuStream stream, Notifier&& notifier)
      : Started({planned, &planned->group_->core()}, std::move(notifier)),
        planned_(*planned),
        op_(op),
        stream_(stream) {}

  void launch(const Pointer& self) override {
    observe::Ticket* const noted = ticket();
    const Clock::time_point began = noted != nullptr ? QuickClock::now() : Clock::time_point();
    self_ = self;
    core().collectives.fetch_add(1, std::memory_order_relaxed);
    if (attempt([&] { return planned_.plan_->begin(op_, stream_); }) == Progress::done) {
      finish();
    } else {
      core().home().engine().runtime()->scheduler.add(*this);
      core().worker().alert();
    }
    if (noted != nullptr) noted->count_start({}, began, QuickClock::now() - began);
    arrive(self);
  }

  Progress advance() noexcept override {
    return attempt([&] { return planned_.plan_->advance(); });
  }

  void finish() noexcept override {
    const Pointer self = std::move(self_);
    planned_.is_replaying_.store(false, std::memory_order_release);
    arrive(self);
    core().collectives.fetch_sub(1, std::memory_order_release);
  }

 private:
  observe::Ticket* ticket() override {
    std::optional<observe::Ticket>& kept = planned_.ticket(op_);
    return kept ? &*kept : nullptr;
  }

  Progress attempt(auto action) noexcept try { return action(); } catch (...) {
    set_error(Error::current());
    return Progress::done;
  }

  PlannedHalo& planned_;  // the core's pointer keeps it
  Op op_;
  GpuStream stream_;
  Pointer self_;  // while the scheduler has it
};

Request PlannedHalo::start(const std::shared_ptr<PlannedHalo>& self, Op op, GpuStream stream,
                           Notifier&& notifier) {
  self->group_->core().require_open();
  self->plan_->require_possible(op);
  if (self->is_replaying_.load(std::memory_order_acquire))
    fail(Fault::request, "a halo cannot be started before its last replay has ended");
  Operation::Pointer replay = std::allocate_shared<Replay>(ReplayMemory::allocator(), self, op,
                                                           stream, std::move(notifier));
  self->is_replaying_.store(true, std::memory_order_relaxed);
  replay->launch(replay);
  return Request(std::move(replay));
}

}  // namespace api

Halo::Halo(const Communicator& communicator, const Distribution& distribution,
           const std::vector<Output>& arrays, const HaloOptions& options) {
  communicator.group();
  planned_ = std::make_shared<api::PlannedHalo>(communicator.group_, distribution, arrays, options,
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
