#include "observe/ticket.hpp"

#include <utility>

namespace copse::observe {
namespace {

// A program that polls would fill the trace with its tests.
constexpr std::chrono::microseconds shortest_traced_wait(5);

}  // namespace

Ticket::Ticket(std::shared_ptr<Logbook> logbook, const Visit& visit)
    : logbook_(std::move(logbook)), account_(visit.account()), stay_(logbook_->presence().last()) {
  if (!is_persistent()) return;
  uncounted_time_ = QuickClock::now() - visit.began();
  own_presence_.emplace(logbook_->presence(), stay_.number);
  stay_.number = 0;
}

void Ticket::count_start(const std::optional<profile::Label>& label, Clock::time_point began,
                         Clock::duration time) {
  if (label) account_.label = *label;
  ++stay_.number;
  presence().enter(stay_.deed, stay_.site);
  presence().leave(true);
  logbook_->count(account_, stay_.site, 1, time + std::exchange(uncounted_time_, {}));
  logbook_->trace(account_, stay_.site, began, began + time);
}

void Ticket::begin_waiting() { presence().await(stay_); }

void Ticket::end_waiting(Clock::time_point began, Clock::duration time) {
  presence().end_waiting();
  if (stay_.number == 0) return;  // it has never been started
  logbook_->count(account_, stay_.site, 0, time);
  if (time >= shortest_traced_wait)
    logbook_->trace(account_, stay_.site, began, began + time, true);
}

}  // namespace copse::observe
