#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "api/remote/envelope.hpp"
#include "api/user_buffer.hpp"
#include "base/pool.hpp"

namespace copse::api {

// Sends and receives with a callback instead of a request. `on_done` gets the transfer's error, if
// any. It is called at once if the transfer is already done, and otherwise from
// RemoteOps::handle_events().
class CallbackEndpoint {
 public:
  CallbackEndpoint(p2p::Endpoint& endpoint, std::uint64_t context)
      : endpoint_(endpoint), context_(context) {}

  p2p::Endpoint& endpoint() const { return endpoint_; }
  p2p::Tag own_tag(std::uint32_t number) const { return p2p::Tag::user(context_, number); }

  void send(int peer, Envelope envelope) const {
    const std::span<const std::byte> bytes = envelope.bytes();
    const std::uint8_t priority = envelope.wire_header().priority;
    const p2p::Tag tag = own_tag(envelope_tag);
    if (priority == 0 && endpoint_.send_at_once(peer, tag, {bytes.data(), bytes.size()})) return;
    start_send(
        peer, tag, bytes,
        [kept = make_pooled<Envelope>(std::move(envelope))](const std::optional<Error>&) {},
        priority);
  }

  void send(int peer, p2p::Tag tag, const Input& data, auto on_done,
            std::uint8_t priority = 0) const {
    if (priority == 0 && endpoint_.send_at_once(peer, tag, UserBuffer(data).view()))
      return on_done(std::optional<Error>());
    start_send(peer, tag, data, std::move(on_done), priority);
  }

  void receive(int peer, p2p::Tag tag, const Input& data, auto on_done) const {
    if (data.layout().is_contiguous() &&
        endpoint_.receive_at_once({tag.context(), peer, tag.number()},
                                  {first_byte(data), data.bytes()}))
      return on_done(std::optional<Error>());
    auto buffer_transfer = make_pooled<BufferTransfer>(peer, tag, data);
    endpoint_.receive(buffer_transfer->transfer);
    follow(std::move(buffer_transfer), std::move(on_done));
  }

 private:
  void start_send(int peer, p2p::Tag tag, const Input& data, auto on_done,
                  std::uint8_t priority) const {
    auto buffer_transfer = make_pooled<BufferTransfer>(peer, tag, data);
    buffer_transfer->transfer.priority = priority;
    endpoint_.send(buffer_transfer->transfer);
    follow(std::move(buffer_transfer), std::move(on_done));
  }

  void follow(std::shared_ptr<BufferTransfer> buffer_transfer, auto on_done) const {
    p2p::Transfer& transfer = buffer_transfer->transfer;
    if (transfer.is_done()) return on_done(std::optional<Error>());
    endpoint_.follow(transfer, [this, buffer_transfer = std::move(buffer_transfer),
                                on_done = std::move(on_done)] {
      const p2p::Transfer& ended = buffer_transfer->transfer;
      on_done(ended.is_cancelled() ? never_received() : failure_of(ended, endpoint_));
    });
  }

  p2p::Endpoint& endpoint_;
  std::uint64_t context_;
};

}  // namespace copse::api
