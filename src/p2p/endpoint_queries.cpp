// What an endpoint offers besides moving messages: probes, cancels, news and the census.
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
    return other.is_of_same_call(tag) && arrival.header.ticket != signature;
  });
  if (peer) fail_on_signatures(*peer);
}

std::optional<Header> Endpoint::probe(const Wish& wish) {
  const std::scoped_lock lock(mutex_);
  throw_if_failed();
  const Arrival* const arrival = users_messages_.find(wish);
  return arrival != nullptr ? std::optional(arrival->header) : std::nullopt;
}

void Endpoint::withdraw(Transfer& transfer) {
  if (const auto place = std::exchange(transfer.place_, {})) users_receives_.take(*place);
  transfer.is_cancelled_ = true;
  settle(transfer);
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
    for (Transfer* const send : users_offers_.take_all()) withdraw(*send);
    while (const auto arrival = users_messages_.pop_oldest()) {
      if (arrival->header.kind == PacketKind::eager)
        return_credit(arrival->header.source, arrival->payload.size());
    }
  });
}

void Endpoint::follow(Transfer& transfer, Sequel sequel) {
  const std::scoped_lock lock(mutex_);
  if (transfer.is_done() || has_failed()) {
    due_sequels_.push_back(std::move(sequel));
    announce();
  } else {
    transfer.sequel_ = awaited_sequels_.insert(awaited_sequels_.end(), std::move(sequel));
  }
}

void Endpoint::take_news(std::vector<Sequel>& sequels) {
  const std::scoped_lock lock(mutex_);
  has_news_.store(false, std::memory_order_relaxed);
  std::ranges::move(due_sequels_, std::back_inserter(sequels));
  due_sequels_.clear();
}

// A send that waits for a grant in mid-message is counted through its receiver.
Endpoint::Census Endpoint::census() {
  const std::scoped_lock lock(mutex_);
  Census census = census_;
  census.unfinished -= users_receives_.size() + users_offers_.size();
  if (has_news()) ++census.unfinished;
  return census;
}

}  // namespace copse::p2p
