#pragma once

#include <memory>
#include <utility>

#include "api/shipment.hpp"

namespace copse::api {

// Runs the transfers of a courier, which have no requests. Each function calls `then` with the
// transfer's error, if any: at once if it is done by then, and otherwise as events.
class Porter {
 public:
  Porter(p2p::Endpoint& endpoint, std::uint64_t context) : endpoint_(endpoint), context_(context) {}

  p2p::Tag own_tag(std::uint32_t number) const { return p2p::Tag::user(context_, number); }

  // Of the oldest message with one of its own tags that waits for a receive.
  std::optional<p2p::Header> probe(std::uint32_t number) const {
    return endpoint_.probe({context_, p2p::any_peer, number});
  }

  void send(int peer, p2p::Tag tag, const Input& data, auto then, std::uint8_t priority = 0) const {
    auto shipment = std::make_shared<Shipment>(peer, tag, data);
    shipment->transfer.priority = priority;
    endpoint_.send(shipment->transfer);
    follow(std::move(shipment), std::move(then));
  }

  void receive(int peer, p2p::Tag tag, const Input& data, auto then) const {
    auto shipment = std::make_shared<Shipment>(peer, tag, data);
    endpoint_.receive(shipment->transfer);
    follow(std::move(shipment), std::move(then));
  }

 private:
  void follow(std::shared_ptr<Shipment> shipment, auto then) const {
    p2p::Transfer& transfer = shipment->transfer;
    if (transfer.is_done()) return then(std::optional<Error>());
    endpoint_.follow(transfer, [this, shipment = std::move(shipment), then = std::move(then)] {
      const p2p::Transfer& ended = shipment->transfer;
      then(ended.is_cancelled() ? never_received() : failure_of(ended, endpoint_));
    });
  }

  p2p::Endpoint& endpoint_;
  std::uint64_t context_;
};

}  // namespace copse::api
