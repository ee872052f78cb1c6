#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "api/remote/origin_side.hpp"
#include "api/remote/segments.hpp"
#include "base/scratch.hpp"

namespace copse::api {

// An operation on its target, from the arrival of its envelope until its ack.
struct IncomingOp {
  using Pointer = std::shared_ptr<IncomingOp>;  // of one that has to wait for a transfer

  IncomingOp(int from, Scratch bytes) : sender(from), envelope(std::move(bytes)) {}

  // The payload of an operation that addresses no segment.
  std::span<const std::byte> payload() const {
    return staging.data() != nullptr ? std::span(staging.data(), staging.capacity_bytes())
                                     : envelope.payload();
  }

  int sender;
  Envelope envelope;
  bool has_envelope = false;
  Scratch staging;  // for a payload that is neither enclosed nor bound for a segment
  std::optional<Error> error;
};

// Receives other ranks' operations, executes them, and acknowledges them. Each origin has a queue,
// in which an operation waits until the payload of the one before has moved. Moving a payload needs
// no call by the program on either side, so a queue never stays blocked. For one thread at a time.
class TargetSide : Immovable {
 public:
  // `on_active_message` gets each active message once its payload is there, and must see to it that
  // acknowledge() is called.
  TargetSide(const CallbackEndpoint& endpoint, OriginSide& origin_side, const Segments& segments,
             int rank, std::function<void(IncomingOp&&)> on_active_message)
      : endpoint_(endpoint),
        origin_side_(origin_side),
        segments_(segments),
        rank_(rank),
        on_active_message_(std::move(on_active_message)) {}

  void take_envelope(p2p::ServiceMessage& message);

  // Sends a nack at once if the operation has failed. Acks are batched until send_acks().
  void acknowledge(const IncomingOp& op);
  void send_acks();
  // The same, unless all of them can wait. It then posts an event, so that they are not forgotten.
  void send_due_acks();

 private:
  // Bounds the delay of an ack on a rank that always has something else to do.
  static constexpr int most_deferrals = 16;

  struct OriginQueue {
    std::deque<IncomingOp::Pointer> ops;
    std::vector<std::uint64_t> owed_acks;
    bool is_moving_payload = false;
    bool is_advancing = false;
  };

  // Where a payload is to be written or read.
  struct PayloadBuffer {
    Input memory;
    Segments::Lease lease;
  };

  void advance(OriginQueue& queue);
  void execute(OriginQueue& queue, IncomingOp&& op);
  void move_payload(OriginQueue& queue, const IncomingOp::Pointer& op, const PayloadBuffer& buffer);
  PayloadBuffer find_payload_buffer(IncomingOp& op) const;
  void deliver(IncomingOp&& op);
  void pass_on(IncomingOp&& op);

  const CallbackEndpoint& endpoint_;
  OriginSide& origin_side_;
  const Segments& segments_;
  int rank_;
  std::function<void(IncomingOp&&)> on_active_message_;
  std::unordered_map<int, OriginQueue> queues_;
  std::vector<int> creditors_;  // the origins that are owed acks
  int deferrals_left_ = most_deferrals;
};

}  // namespace copse::api
