// The entry points for remote memory and active messages, which check the arguments for RemoteOps.
#include <algorithm>
#include <limits>
#include <utility>

#include "api/instance.hpp"
#include "base/pool.hpp"

namespace copse {
namespace {

using api::CountedRequest;
using api::Opcode;
using api::RemoteOps;
using Owner = std::shared_ptr<api::Instance>;

api::Instance& open_instance(const Owner& owner) {
  owner->enter();
  return *owner;
}

RemoteOps::Target target_of(const Owner& owner, const Remote& remote, const Input& data) {
  const auto& [segment, offset_bytes, layout] = remote;
  if (layout && layout->bytes() != data.bytes())
    fail(Fault::argument, "the data has {} bytes, but its remote layout has {}", data.bytes(),
         layout->bytes());
  if (!std::in_range<int>(segment.rank) || !std::in_range<std::ptrdiff_t>(offset_bytes))
    fail(Fault::address, "no segment of rank {} has an offset {}", segment.rank, offset_bytes);
  Layout place = layout.value_or(Layout::contiguous(data.bytes()))
                     .shifted(static_cast<std::ptrdiff_t>(offset_bytes));
  const int rank = owner->world()->job_rank(static_cast<int>(segment.rank));
  api::require_inside(segment, place);
  return {rank, segment.serial, std::move(place)};
}

Delivery deliver(const Owner& owner, std::span<const RemoteOps::Target> targets, Opcode opcode,
                 int handler, const Input& header, const Input& payload,
                 DeliveryNotifiers&& notifiers) {
  RemoteOps& remote_ops = open_instance(owner).remote_ops();
  if (header.bytes() > max_header_bytes)
    fail(Fault::argument, "a header may have {} bytes, but this has {}", max_header_bytes,
         header.bytes());
  api::require_memory(header);
  api::require_memory(payload);
  auto remote = make_pooled<CountedRequest>(owner, std::move(notifiers.remote),
                                            opcode == Opcode::active_message
                                                ? CountedRequest::Awaits::handler
                                                : CountedRequest::Awaits::target);
  const Status outcome{owner->world()->rank(), handler, payload.bytes()};
  remote->set_outcome(outcome);
  if (targets.size() == 1 && !notifiers.local.callback &&
      remote_ops.try_send_at_once(targets[0], opcode, handler, header, payload, remote)) {
    const Request::Sent sent{outcome.source, handler, outcome.bytes, notifiers.local.context};
    return {Request(sent), Request(std::move(remote))};
  }
  auto local = make_pooled<CountedRequest>(owner, std::move(notifiers.local));
  local->set_outcome(outcome);
  remote_ops.send(targets, opcode, handler, header, payload, local, remote);
  return {Request(std::move(local)), Request(std::move(remote))};
}

}  // namespace

Segment& Segment::operator=(Segment&& other) noexcept {
  const Segment old(std::exchange(instance_, std::move(other.instance_)),
                    std::exchange(key_, other.key_));
  return *this;
}

void Segment::detach() noexcept {
  const std::shared_ptr<api::Instance> instance = std::move(instance_);
  if (!instance || instance->is_closed()) return;
  instance->wait_until(instance->remote_ops().detach(key_.serial));
}

Segment Runtime::attach(const Output& memory) const {
  RemoteOps& remote_ops = open_instance(instance_).remote_ops();
  const api::UserBuffer checked(memory);
  if (!checked.view().is_contiguous()) fail(Fault::argument, "a segment cannot have gaps");
  return {instance_, remote_ops.attach({checked.view().data(), memory.bytes()})};
}

Delivery Runtime::put(const Input& data, const Remote& to, DeliveryNotifiers notifiers) const {
  const RemoteOps::Target target = target_of(instance_, to, data);
  return deliver(instance_, {&target, 1}, Opcode::put, 0, {}, data, std::move(notifiers));
}

Request Runtime::get(const Output& data, const Remote& from, Notifier notifier) const {
  RemoteOps& remote_ops = open_instance(instance_).remote_ops();
  const RemoteOps::Target target = target_of(instance_, from, data);
  api::require_memory(data);
  auto got = make_pooled<CountedRequest>(instance_, std::move(notifier));
  got->set_outcome({static_cast<int>(from.segment.rank), 0, data.bytes()});
  remote_ops.send({&target, 1}, Opcode::get, 0, {}, data, got, got);
  return Request(std::move(got));
}

void ActiveMessage::refuse(const char* part, std::size_t bytes, std::size_t type_bytes) {
  fail(Fault::argument, "a {} of {} bytes cannot be read as a type of {}", part, bytes, type_bytes);
}

void Runtime::set_handler(int number, Handler handler) const {
  open_instance(instance_).remote_ops().set_handler(number, std::move(handler));
}

Delivery Runtime::send_active(int rank, int handler, const Input& header, const Input& payload,
                              DeliveryNotifiers notifiers) const {
  const RemoteOps::Target target{instance_->world()->job_rank(rank)};
  return deliver(instance_, {&target, 1}, Opcode::active_message, handler, header, payload,
                 std::move(notifiers));
}

Delivery Runtime::send_active(std::span<const int> ranks, int handler, const Input& header,
                              const Input& payload, DeliveryNotifiers notifiers) const {
  std::vector<RemoteOps::Target> targets;
  for (const int rank : instance_->world()->job_ranks(ranks)) targets.push_back({rank});
  return deliver(instance_, targets, Opcode::active_message, handler, header, payload,
                 std::move(notifiers));
}

Delivery Runtime::send_active(const Remote& place, int handler, const Input& header,
                              const Input& payload, DeliveryNotifiers notifiers) const {
  return send_active({&place, 1}, handler, header, payload, std::move(notifiers));
}

Delivery Runtime::send_active(std::span<const Remote> places, int handler, const Input& header,
                              const Input& payload, DeliveryNotifiers notifiers) const {
  std::vector<RemoteOps::Target> targets;
  for (const Remote& place : places) targets.push_back(target_of(instance_, place, payload));
  return deliver(instance_, targets, Opcode::active_message, handler, header, payload,
                 std::move(notifiers));
}

std::size_t Runtime::recommended_payload_bytes(int rank, std::size_t header_bytes) const {
  return open_instance(instance_).remote_ops().recommended_payload_bytes(
      instance_->world()->job_rank(rank), header_bytes);
}

}  // namespace copse
