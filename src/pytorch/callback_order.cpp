#include "pytorch/callback_order.hpp"

#include "copse/error.hpp"

namespace copse::pytorch {

CallbackOrder::Ticket CallbackOrder::take_ticket() {
  const std::scoped_lock lock(mutex_);
  open_.insert(++last_ticket_);
  return last_ticket_;
}

void CallbackOrder::run(Ticket ticket, const std::function<void()>& mark) {
  running_here_ = {this, ticket};
  mark();
  running_here_ = {};
  const std::scoped_lock lock(mutex_);
  open_.erase(ticket);
  closed_.notify_all();
}

void CallbackOrder::await_turn(Milliseconds timeout) {
  constexpr std::chrono::seconds patience(10);
  const Ticket own = running_here_.order == this ? running_here_.ticket : 0;
  std::unique_lock lock(mutex_);
  const auto is_turn = [&] { return open_.upper_bound(own) == open_.end(); };
  do_callbacks_call_ |= own != 0;
  if (!is_turn() && !has_waited_in_vain_) closed_.wait_for(lock, patience, is_turn);
  // A callback may have made its first call during that wait.
  if (do_callbacks_call_ && !is_turn())
    closed_.wait_for(lock, timeout.count() > 0 ? timeout : longest_timeout, is_turn);
  has_waited_in_vain_ |= !is_turn();
  open_.erase(open_.upper_bound(own), open_.end());
  if (own == 0 || open_.contains(own)) return;
  throw Error(Fault::mismatch,
              "a future's callback has started a collective after a later call on its group, so "
              "the ranks may differ in their order. Wait for the future first");
}

}  // namespace copse::pytorch
