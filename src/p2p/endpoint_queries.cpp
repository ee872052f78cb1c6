// What an endpoint does besides moving messages: probes, cancels, events and the counters.
#include <algorithm>
#include <iterator>
#include <utility>

#include "p2p/endpoint.hpp"

namespace copse::p2p {

std::optional<int> Endpoint::find_sender(Tag tag) {
  const std::scoped_lock lock(mutex_);
  return unexpected_.find_peer([&](Tag other, const Arrival&) { return other == tag; });
}

void Endpoint::require_same_call(Tag tag, std::uint32_t signature) {
  const std::scoped_lock lock(mutex_);
  const auto peer = unexpected_.find_peer([&](Tag other, const Arrival& arrival) {
    return other.is_of_same_call(tag) && arrival.header.signature() != signature;
  });
  if (peer) fail_on_signatures(*peer, rank_);
}

std::optional<Header> Endpoint::probe(const MatchSpec& spec) {
  const std::scoped_lock lock(mutex_);
  throw_if_failed();
  const Arrival* const arrival = users_messages_.find(spec);
  return arrival != nullptr ? std::optional(arrival->header) : std::nullopt;
}

void Endpoint::withdraw(Transfer& transfer) {
  if (const auto place = std::exchange(transfer.place_, {})) users_receives_.take(*place);
  transfer.is_cancelled_ = true;
  finish_part(transfer);
}

bool Endpoint::cancel(Transfer& receive) {
  const std::scoped_lock lock(mutex_);
  if (has_failed() || !receive.place_) return false;
  withdraw(receive);
  return true;
}

void Endpoint::cancel_all() {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    for (Transfer* const receive : users_receives_.all()) withdraw(*receive);
    for (Transfer* const send : users_awaiting_cts_.take_all()) withdraw(*send);
    service_messages_.clear();
    while (const auto arrival = users_messages_.pop_oldest()) {
      if (arrival->header.kind == PacketKind::eager)
        return_credit(arrival->header.source, arrival->payload.size());
    }
  });
}

void Endpoint::follow(Transfer& transfer, Callback callback) {
  const std::scoped_lock lock(mutex_);
  if (transfer.is_done() || has_failed()) {
    due_callbacks_.push_back(std::move(callback));
    post_event();
  } else {
    transfer.callback_ = awaited_callbacks_.insert(awaited_callbacks_.end(), std::move(callback));
  }
}

void Endpoint::take_events(Events& events) {
  const std::scoped_lock lock(mutex_);
  has_events_.store(false, std::memory_order_relaxed);
  std::ranges::move(due_callbacks_, std::back_inserter(events.callbacks));
  due_callbacks_.clear();
  events.messages.swap(service_messages_);
}

// A send that waits for a CTS in mid-message is counted through its receiver.
Endpoint::Counters Endpoint::counters() {
  const std::scoped_lock lock(mutex_);
  Counters counters = counters_;
  counters.unfinished -= users_receives_.size() + users_awaiting_cts_.size();
  if (has_events()) ++counters.unfinished;
  return counters;
}

}  // namespace copse::p2p
