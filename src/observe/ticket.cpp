#include "observe/ticket.hpp"

#include <utility>

namespace copse::observe {
namespace {

// A program that polls would fill the trace with its tests.
constexpr std::chrono::microseconds shortest_traced_wait(5);

}  // namespace

Ticket::Ticket(std::shared_ptr<Logbook> logbook, const Visit& visit)
    : logbook_(std::move(logbook)),
      account_(visit.account_.value_or(Account())),
      stay_(logbook_->presence_.last()) {
  if (!is_persistent()) return;
  uncounted_time_ = QuickClock::now() - visit.began_;
  const std::optional<std::uint64_t>& context = logbook_->context_;
  own_presence_.emplace(logbook_->observer_.roster_, logbook_->team_,
                        context ? std::optional(mix(~*context, stay_.number)) : std::nullopt);
  own_presence_->rename(logbook_->presence_.name());
  stay_.number = 0;
}

void Ticket::count(std::uint64_t calls, Clock::duration time) {
  if (!logbook_->ledger_ || logbook_->observer_.profile_.is_paused()) return;
  logbook_->ledger_->find({account_.label, stay_.site, profile::size_class(account_.bytes)})
      .count(calls, account_.bytes, account_.ranks, time);
}

void Ticket::count_start(const std::optional<profile::Label>& label, Clock::time_point began,
                         Clock::duration time) {
  if (label) account_.label = *label;
  ++stay_.number;
  presence().enter(stay_.deed, stay_.site);
  presence().leave(true);
  count(1, time + std::exchange(uncounted_time_, {}));
  logbook_->trace(account_, stay_.site, began, began + time);
}

void Ticket::begin_waiting() { presence().await(stay_); }

void Ticket::end_waiting(Clock::time_point began, Clock::duration time) {
  presence().end_waiting();
  if (stay_.number == 0) return;  // it has never been started
  count(0, time);
  if (time >= shortest_traced_wait)
    logbook_->trace(account_, stay_.site, began, began + time, true);
}

}  // namespace copse::observe
