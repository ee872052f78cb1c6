#include "observe/call_log.hpp"

#include <utility>

#include "base/log.hpp"

namespace copse::observe {

CallLog::CallLog(Observer& observer)
    : tracker_(observer.trackers_), observer_(observer), is_observed_(observer.is_observing_) {
  if (!is_observed_) return;
  if (observer.job_.settings.profiling)
    ledger_ = std::make_shared<profile::Ledger>(observer.profile_, tracker_.name());
  const std::scoped_lock lock(observer.mutex_);
  observer.logs_.insert(this);
}

CallLog::~CallLog() {
  if (!is_observed_) return;
  {
    const std::scoped_lock lock(observer_.mutex_);
    observer_.logs_.erase(this);
  }
  try {
    close();
  } catch (...) {
    notice(Error::current().what());
  }
}

void CallLog::identify(const std::shared_ptr<const coll::Group>& group, std::uint64_t context) {
  tracker_.identify(group, context);
  if (!is_observed_) return;
  group_ = group;
  if (ledger_) ledger_->rename(tracker_.name());
  if (!observer_.side_collectives_ || group->size() == 1) return;
  if (ledger_)
    lateness_ = std::make_unique<Lateness>(*observer_.side_collectives_, group, context, ledger_);
  if (observer_.job_.settings.checking && observer_.watchdog_)
    check_ =
        std::make_unique<Check>(*observer_.side_collectives_, *observer_.watchdog_, group, context);
}

void CallLog::rename(std::string name) {
  tracker_.rename(std::move(name));
  if (ledger_) ledger_->rename(tracker_.name());
}

void CallLog::note_origin() {
  const ThreadLog* const thread =
      ledger_ && observer_.thread_logs_ ? observer_.thread_logs_->own_if_any() : nullptr;
  if (thread != nullptr && thread->call() != nullptr) ledger_->set_origin(*thread->call());
}

// The rank that the current call has needed. Empty if its waiting is measured, or if there is none.
std::optional<int> CallLog::awaited_in(const CallDetails& details) const {
  const Op op = details.label.op;
  if (details.label.form != Form::blocking || details.ranks == 1) return {};
  if (lateness_ && can_synchronise(op) && details.depends_on_all_ranks) return {};
  if (!group_ || (op != Op::bcast && family(op) != Op::scatter)) return profile::any_rank;
  const int root = tracker_.last().kind.root;
  const bool is_member = root >= 0 && root < group_->size();
  return is_member && root != group_->rank() ? group_->members()[root] : profile::any_rank;
}

void CallLog::close() {
  if (const auto lateness = std::move(lateness_)) lateness->finish();
  if (const auto check = std::move(check_)) check->finish(tracker_.name());
}

void CallLog::check(const coll::Collective& call, std::string_view operator_name) {
  check_->compare(tracker_.last(), call, operator_name, tracker_.name());
}

// The setting up of a persistent call is counted with its first start.
void CallLog::record(const CallDetails& details, Clock::time_point began,
                     bool has_succeeded) noexcept try {
  const Clock::time_point ended = QuickClock::now();
  const profile::Label& label = details.label;
  if (ThreadLogs* const threads = observer_.thread_logs())
    threads->own().note_collective(ended - began, awaited_in(details));
  if (label.form == Form::persistent && has_succeeded) return;
  const void* const site = tracker_.site();
  if (observer_.timeline_) trace(details, site, began, ended);
  if (!ledger_) return;
  profile::Entry* entry = nullptr;
  if (!observer_.profile_.is_paused()) {
    entry = &ledger_->entry(label, site, details.bytes);
    entry->count(1, details.bytes, details.ranks, ended - began);
  }
  if (lateness_ && has_succeeded && label.form == Form::blocking && can_synchronise(label.op))
    lateness_->add(details.depends_on_all_ranks ? entry : nullptr, ended - began);
} catch (...) {
  notice(Error::current().what());
}

void CallLog::count(const CallDetails& details, const void* site, std::uint64_t calls,
                    Clock::duration time) {
  if (ThreadLogs* const threads = observer_.thread_logs())
    threads->own().note_collective(time,
                                   calls == 0 ? std::optional(profile::any_rank) : std::nullopt);
  if (!ledger_ || observer_.profile_.is_paused()) return;
  ledger_->find({details.label, site, profile::size_class(details.bytes)})
      .count(calls, details.bytes, details.ranks, time);
}

void CallLog::trace(const CallDetails& details, const void* site, Clock::time_point began,
                    Clock::time_point ended, bool is_wait) {
  if (!observer_.timeline_ || observer_.profile_.is_paused()) return;
  observer_.timeline_->add(
      {details.label, site, tracker_.name(), details.bytes, began, ended, is_wait});
}

}  // namespace copse::observe
