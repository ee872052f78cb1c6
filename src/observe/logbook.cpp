#include "observe/logbook.hpp"

#include <utility>

#include "base/log.hpp"

namespace copse::observe {

Logbook::Logbook(Observer& observer)
    : presence_(observer.roster_), observer_(observer), is_observed_(observer.is_observing_) {
  if (!is_observed_) return;
  if (observer.engine_.settings().profiling)
    ledger_ = std::make_shared<profile::Ledger>(observer.profile_, presence_.name());
  const std::scoped_lock lock(observer.mutex_);
  observer.logbooks_.insert(this);
}

Logbook::~Logbook() {
  if (!is_observed_) return;
  {
    const std::scoped_lock lock(observer_.mutex_);
    observer_.logbooks_.erase(this);
  }
  try {
    close();
  } catch (...) {
    notice(Error::current().what());
  }
}

void Logbook::identify(const std::shared_ptr<const coll::Team>& team, std::uint64_t context) {
  presence_.identify(team, context);
  if (!is_observed_) return;
  if (ledger_) ledger_->rename(presence_.name());
  if (!observer_.exchanges_ || team->size() == 1 || !team->is_connected()) return;
  if (ledger_)
    lateness_ = std::make_unique<Lateness>(*observer_.exchanges_, team, context, ledger_);
  if (observer_.engine_.settings().checking && observer_.watchdog_)
    check_ = std::make_unique<Check>(*observer_.exchanges_, *observer_.watchdog_, team, context);
}

void Logbook::rename(std::string name) {
  presence_.rename(std::move(name));
  if (ledger_) ledger_->rename(presence_.name());
}

void Logbook::close() {
  if (const auto lateness = std::move(lateness_)) lateness->finish();
  if (const auto check = std::move(check_)) check->finish(presence_.name());
}

void Logbook::check(const coll::Collective& call, std::string_view operator_name) {
  check_->compare(presence_.last(), call, operator_name, presence_.name());
}

// The setting up of a persistent call is counted with its first start.
void Logbook::record(const Account& account, Clock::time_point began, bool has_succeeded) noexcept
    try {
  const Clock::time_point ended = QuickClock::now();
  const profile::Label& label = account.label;
  if (label.form == Form::persistent && has_succeeded) return;
  const void* const site = presence_.site();
  if (observer_.timeline_) trace(account, site, began, ended);
  if (!ledger_) return;
  profile::Entry* entry = nullptr;
  if (!observer_.profile_.is_paused()) {
    entry = &ledger_->entry(label, site, account.bytes);
    entry->count(1, account.bytes, account.ranks, ended - began);
  }
  if (lateness_ && has_succeeded && label.form == Form::blocking && can_synchronise(label.op))
    lateness_->add(account.hears_all ? entry : nullptr, ended - began);
} catch (...) {
  notice(Error::current().what());
}

void Logbook::count(const Account& account, const void* site, std::uint64_t calls,
                    Clock::duration time) {
  if (!ledger_ || observer_.profile_.is_paused()) return;
  ledger_->find({account.label, site, profile::size_class(account.bytes)})
      .count(calls, account.bytes, account.ranks, time);
}

void Logbook::trace(const Account& account, const void* site, Clock::time_point began,
                    Clock::time_point ended, bool is_wait) {
  if (!observer_.timeline_ || observer_.profile_.is_paused()) return;
  observer_.timeline_->add(
      {account.label, site, presence_.name(), account.bytes, began, ended, is_wait});
}

}  // namespace copse::observe
