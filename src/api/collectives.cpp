#include "api/collectives.hpp"

#include <utility>

#include "base/pool.hpp"

namespace copse::api {
namespace {

// Calls `run` inside a call scope of the observer's. `run` returns the label of the algorithm that
// it has chosen. If calls are observed, `note` then gets the scope.
void observed(Comm& comm, const CollectiveArgs& args, Form form, const void* site, auto run,
              auto note) {
  const coll::Collective& call = args.call();
  comm.require_no_call();
  observe::CallScope scope(comm.log(), {call.op, form, call.root}, site);
  scope.end_after([&] {
    if (scope.is_checked()) scope.check(call, args.operator_name());
    const profile::Label label = run();
    if (scope.is_observed()) {
      const int ranks = comm.group().size();
      scope.describe({label, call.bytes, ranks, observe::depends_on_all_ranks(call, ranks)});
      note(scope);
    }
  });
}

const void* site_of(const Collective& collective, const void* caller) {
  return collective.site.id != nullptr ? collective.site.id : caller;
}

}  // namespace

void run_collective(Comm& comm, const Collective& collective, const void* site) {
  const CollectiveArgs args(comm.group(), collective);
  const auto here = comm.instance().calling();
  const auto run = [&] {
    std::optional<Timeouts::Watch> watch;
    if (collective.timeout.count() > 0)
      watch.emplace(comm, comm.log().tracker().last(), collective.timeout);
    const std::optional<coll::PlainCall> plain = coll::PlainCall::of(args.call());
    if (plain && comm.dispatcher().run_plain(collective.op, *plain) == runtime::PlainOutcome::taken)
      return profile::Label{.op = collective.op, .algorithm = "shm_flat"};
    return comm.dispatcher().run(args.call()).label();
  };
  observed(comm, args, Form::blocking, site_of(collective, site), run,
           [](const observe::CallScope&) {});
}

void CollectiveRequest::finish() noexcept {
  const Pointer self = std::move(self_);
  arrive(self);
  instance().collectives.fetch_sub(1, std::memory_order_release);
}

void CollectiveRequest::arrive(const Pointer& self) {
  if (has_one_arrived_.exchange(true, std::memory_order_acq_rel)) end(self);
}

void CollectiveRequest::await(const Condition& gives_up) {
  observe::RequestRecord* const call_record = record();
  if (call_record == nullptr) return ApiRequest::await(gives_up);
  const Clock::time_point began = QuickClock::now();
  call_record->begin_waiting();
  ApiRequest::await(gives_up);
  call_record->end_waiting(began, QuickClock::now() - began);
}

NonblockingRequest::NonblockingRequest(const Comm::Pointer& comm, const Collective& collective,
                                       const void* site, Notifier&& notifier)
    : CollectiveRequest(Comm::instance_of(comm), std::move(notifier)),
      comm_(*comm),
      args_(comm->group(), collective),
      site_(site_of(collective, site)),
      timeout_(collective.timeout) {}

void NonblockingRequest::launch(const Pointer& self) {
  const coll::Collective& call = args_.call();
  const auto run = [&] {
    profile::Label label{.op = call.op, .algorithm = "shm_flat", .form = Form::nonblocking};
    call_ = comm_.log().tracker().last();
    if (timeout_.count() > 0) watch_.emplace(comm_, call_, timeout_);
    hand_over(self, [&] {
      const std::optional<coll::PlainCall> plain = coll::PlainCall::of(call);
      if (!plain ||
          comm_.dispatcher().start_plain(call.op, *plain, *this) != runtime::PlainOutcome::taken)
        label = comm_.dispatcher().start(call, *this).label(Form::nonblocking);
    });
    return label;
  };
  observed(comm_, args_, Form::nonblocking, site_, run,
           [&](const observe::CallScope& scope) { record_.emplace(comm_.shared_log(), scope); });
  arrive(self);
}

void NonblockingRequest::finish() noexcept {
  watch_.reset();
  CollectiveRequest::finish();
}

std::string NonblockingRequest::describe_delay() {
  instance().worker().flush();
  return api::describe_delay(comm_, call_);
}

// A request that has been offloaded gets its record on the worker.
observe::RequestRecord* NonblockingRequest::record() {
  if (!instance().runtime().settings().is_observing()) return nullptr;
  instance().worker().flush();
  return record_ ? &*record_ : nullptr;
}

class Prepared::Start final : public CollectiveRequest {
 public:
  Start(const std::shared_ptr<Prepared>& prepared, Notifier&& notifier)
      : CollectiveRequest({prepared, &prepared->comm_->instance()}, std::move(notifier)),
        prepared_(*prepared) {}

  void launch(const Pointer& self) override {
    runtime::Persistent& persistent = *prepared_.persistent_;
    const Clock::time_point began = record() != nullptr ? QuickClock::now() : Clock::time_point();
    hand_over(self, [&] { persistent.start(*this); });
    if (observe::RequestRecord* const call_record = record())
      call_record->count_start(persistent.label(), began, QuickClock::now() - began);
    prepared_.last_start_ = self;
    arrive(self);
  }

 private:
  observe::RequestRecord* record() override {
    return prepared_.record_ ? &*prepared_.record_ : nullptr;
  }

  Prepared& prepared_;  // kept alive by the base class's aliasing pointer to the instance
};

Prepared::Prepared(Comm::Pointer comm, const Collective& collective, const void* site)
    : comm_(std::move(comm)), args_(comm_->group(), collective) {
  if (collective.timeout.count() > 0)
    fail(Fault::argument, "a persistent collective has no timeout. Give one to Request::wait");
  const auto here = comm_->instance().calling();
  const auto run = [&] {
    persistent_ = std::make_unique<runtime::Persistent>(comm_->dispatcher(), args_.call());
    return persistent_->label();
  };
  observed(*comm_, args_, Form::persistent, site_of(collective, site), run,
           [&](const observe::CallScope& scope) { record_.emplace(comm_->shared_log(), scope); });
}

ApiRequest::Pointer Prepared::start(const std::shared_ptr<Prepared>& self, Notifier&& notifier) {
  self->comm_->instance().require_open();
  if (const ApiRequest::Pointer last = self->last_start_.lock(); last && !last->is_complete())
    fail(Fault::request, "a persistent {} cannot be started before its last start has ended",
         name(self->args_.call().op));
  const ApiRequest::Pointer request = make_pooled<Start>(self, std::move(notifier));
  request->launch(request);
  return request;
}

}  // namespace copse::api
