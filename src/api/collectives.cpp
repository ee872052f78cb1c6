#include "api/collectives.hpp"

#include <utility>

namespace copse::api {
namespace {

using Plain = coll::Communicator::Plain;

// Wraps `run`, which returns the label of what it has chosen, in a visit.
void observed(Group& group, const Binding& binding, Form form, const void* site, auto run,
              auto note) {
  const coll::Collective& call = binding.call();
  const Group::Turn turn(group);
  observe::Visit visit(group.logbook(), {call.op, form, call.root}, site);
  visit.end_after([&] {
    if (visit.is_checked()) visit.check(call, binding.operator_name());
    const profile::Label label = run();
    if (visit.is_observed()) {
      const int ranks = group.team().size();
      visit.describe({label, call.bytes, ranks, observe::hears_all(call, ranks)});
      note(visit);
    }
  });
}

template <Op... Kinds>
Plain run_plain_among(coll::Communicator& communicator, const coll::Collective& call) {
  const void* const input = call.in_place ? nullptr : call.input.data();
  Plain outcome = Plain::declined;
  ((call.op == Kinds ? outcome = communicator.run_plain<Kinds>(
                           input, call.output.data(), call.bytes, call.root, call.reduction)
                     : outcome),
   ...);
  return outcome;
}

bool run_plain(coll::Communicator& communicator, const Binding& binding) {
  const coll::Collective& call = binding.call();
  if (call.may_be_on_gpu || !call.input.is_contiguous() || !call.output.is_contiguous() ||
      binding.has_custom_operator() || (call.in_place && !coll::can_be_plain_in_place(call.op))) {
    return false;
  }
  using enum Op;
  return run_plain_among<barrier, bcast, scatter, gather, allgather, alltoall, reduce, allreduce,
                         reduce_scatter_block, scan>(communicator, call) == Plain::done;
}

}  // namespace

void run_collective(Group& group, const Collective& collective, const void* site) {
  const Binding binding(group.team(), collective);
  const auto here = group.core().calling();
  const auto run = [&] {
    if (run_plain(group.communicator(), binding))
      return profile::Label{.op = collective.op, .algorithm = "shm"};
    return group.communicator().run(binding.call()).label();
  };
  observed(group, binding, Form::blocking, site, run, [](const observe::Visit&) {});
}

// The notifier may run at once, or on another thread before the request is kept. The caller has a
// reference meanwhile, and the notifier's lasts until the request has finished.
void Started::adopt(
    const Pointer& self,
    const std::function<std::unique_ptr<coll::Request>(coll::Request::Notifier)>& start) {
  core().collectives.fetch_add(1, std::memory_order_relaxed);
  try {
    request_ = start([this, self](const Error* error) {
      if (error != nullptr) self->set_error(*error);
      arrive(self);
      self->core().collectives.fetch_sub(1, std::memory_order_release);
    });
  } catch (...) {
    core().collectives.fetch_sub(1, std::memory_order_relaxed);
    throw;
  }
  core().worker().alert();
}

void Started::arrive(const Pointer& self) {
  if (has_one_arrived_.exchange(true, std::memory_order_acq_rel)) end(self);
}

void Started::await() {
  observe::Ticket* const noted = ticket();
  if (noted == nullptr) return Operation::await();
  const Clock::time_point began = QuickClock::now();
  noted->begin_waiting();
  Operation::await();
  noted->end_waiting(began, QuickClock::now() - began);
}

Nonblocking::Nonblocking(const Group::Pointer& group, const Collective& collective,
                         const void* site, Notifier&& notifier)
    : Started(Group::core_of(group), std::move(notifier)),
      group_(group),
      binding_(group->team(), collective),
      site_(site) {}

void Nonblocking::launch(const Pointer& self) {
  const auto run = [&] {
    profile::Label label;
    adopt(self, [&](coll::Request::Notifier notifier) {
      auto [request, choice] = group_->communicator().start(binding_.call(), std::move(notifier));
      label = choice.label(Form::nonblocking);
      return std::move(request);
    });
    return label;
  };
  observed(*group_, binding_, Form::nonblocking, site_, run,
           [&](const observe::Visit& visit) { ticket_.emplace(Group::logbook_of(group_), visit); });
  arrive(self);
}

// If it has been offloaded, it gets its ticket on the worker.
observe::Ticket* Nonblocking::ticket() {
  if (!core().home().engine().settings().is_observing()) return nullptr;
  core().worker().flush();
  return ticket_ ? &*ticket_ : nullptr;
}

class Prepared::Start final : public Started {
 public:
  Start(const std::shared_ptr<Prepared>& prepared, Notifier&& notifier)
      : Started({prepared, &prepared->group_->core()}, std::move(notifier)), prepared_(*prepared) {}

  void launch(const Pointer& self) override {
    coll::Persistent& persistent = *prepared_.persistent_;
    const Clock::time_point began = ticket() != nullptr ? QuickClock::now() : Clock::time_point();
    adopt(self,
          [&](coll::Request::Notifier notifier) { return persistent.start(std::move(notifier)); });
    if (observe::Ticket* const noted = ticket())
      noted->count_start(persistent.choice().label(Form::persistent), began,
                         QuickClock::now() - began);
    prepared_.last_start_ = self;
    arrive(self);
  }

 private:
  observe::Ticket* ticket() override { return prepared_.ticket_ ? &*prepared_.ticket_ : nullptr; }

  Prepared& prepared_;  // the core's pointer keeps it
};

Prepared::Prepared(Group::Pointer group, const Collective& collective, const void* site)
    : group_(std::move(group)), binding_(group_->team(), collective) {
  const auto here = group_->core().calling();
  const auto run = [&] {
    persistent_ = std::make_unique<coll::Persistent>(group_->communicator(), binding_.call());
    return persistent_->choice().label(Form::persistent);
  };
  observed(*group_, binding_, Form::persistent, site, run,
           [&](const observe::Visit& visit) { ticket_.emplace(Group::logbook_of(group_), visit); });
}

Operation::Pointer Prepared::start(const std::shared_ptr<Prepared>& self, Notifier&& notifier) {
  self->group_->core().require_open();
  if (const Operation::Pointer last = self->last_start_.lock(); last && !last->has_ended())
    fail(Fault::request, "a persistent {} cannot be started before its last start has ended",
         name(self->binding_.call().op));
  const Operation::Pointer operation = std::make_shared<Start>(self, std::move(notifier));
  operation->launch(operation);
  return operation;
}

}  // namespace copse::api
