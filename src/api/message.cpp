#include "api/message.hpp"

#include <limits>

namespace copse::api {
namespace {

void describe(Status& status, int source, p2p::Tag tag, std::size_t bytes) {
  status.source = source;
  status.tag = static_cast<int>(tag.number());
  status.bytes = bytes;
}

[[gnu::cold]] Error truncation(const Status& status, std::size_t room_bytes) {
  return {Fault::truncated,
          fmt::format("rank {} has sent {} bytes with tag {}, but the receive has room for only {}",
                      status.source, status.bytes, status.tag, room_bytes)};
}

}  // namespace

std::uint32_t checked_tag(int tag) {
  if (tag < 0) fail(Fault::tag, "there is no tag {}: tags are 0 to {}", tag, max_tag);
  return static_cast<std::uint32_t>(tag);
}

std::uint8_t checked_priority(int priority) {
  constexpr int highest = std::numeric_limits<std::uint8_t>::max();
  if (priority < 0 || priority > highest)
    fail(Fault::argument, "there is no priority {}: priorities are 0 to {}", priority, highest);
  return static_cast<std::uint8_t>(priority);
}

bool Sending::try_at_once(const Group& group, const Input& data) const {
  if (mode.synchronous || mode.priority != 0 || !data.layout().is_contiguous()) return false;
  require_memory(data);
  const int peer = group.job_rank(rank);
  return group.core().endpoint().send_at_once(
      peer, p2p::Tag::user(group.context(), checked_tag(tag)), {first_byte(data), data.bytes()});
}

// No program's tag has the services' bit, and with it all exact receives share one pattern.
p2p::Wish Receiving::wish(const Group& group) const {
  const std::uint32_t mask = tags.mask | p2p::Tag::service_bit;
  return {context, source == any_source ? p2p::any_peer : group.job_rank(source),
          checked_tag(tags.tag) & mask, mask};
}

Status Receiving::run(const Group& group, const Output& data) const {
  if (data.layout().is_contiguous()) {
    require_memory(data);
    if (const auto header =
            group.core().endpoint().receive_at_once(wish(group), {first_byte(data), data.bytes()}))
      return status_of(group, header->source, header->tag(), header->bytes);
  }
  return Letter(group, *this, data).run();
}

Status status_of(const Group& group, int sender, p2p::Tag tag, std::size_t bytes) {
  return {group.rank_of(tag.author_or(sender)), static_cast<int>(tag.number()), bytes};
}

Letter::Letter(const Group& group, const Sending& sending, const Input& data)
    : group_(group),
      shipment_(group.job_rank(sending.rank),
                p2p::Tag::user(group.context(), checked_tag(sending.tag)), data),
      is_send_(true) {
  transfer().priority = checked_priority(sending.mode.priority);
  transfer().is_synchronous = sending.mode.synchronous;
}

Letter::Letter(const Group& group, const Receiving& receiving, const Output& data)
    : group_(group), shipment_(p2p::any_peer, {}, data), is_send_(false) {
  const p2p::Wish wish = receiving.wish(group);
  transfer().peer = wish.source;
  transfer().tag = p2p::Tag::user(wish.context, wish.tag);
  transfer().tag_mask = wish.mask;
}

void Letter::post() { is_send_ ? endpoint().send(transfer()) : endpoint().receive(transfer()); }

void Letter::report(Status& status) const {
  const p2p::Transfer& transfer = shipment_.transfer;
  if (!transfer.is_done()) {
    status.error = failure_of(transfer, endpoint());
  } else if (is_send_) {
    describe(status, group_.team().rank(), transfer.tag, transfer.data.bytes());
    if (transfer.is_cancelled()) status.error = never_received();
  } else if (transfer.is_cancelled()) {
    status.is_cancelled = true;
  } else {
    describe(status, group_.rank_of(transfer.tag.author_or(transfer.peer)), transfer.tag,
             transfer.message_bytes());
    if (transfer.is_truncated()) status.error = truncation(status, transfer.data.bytes());
  }
}

Status Letter::run() {
  post();
  group_.core().wait_until([&] { return has_ended(); });
  Status status;
  report(status);
  if (status.error) throw Error(*status.error);
  if (status.is_cancelled) group_.core().require_open();
  return status;
}

void Message::launch(const Pointer& self) {
  letter_.post();
  if (is_followed()) follow(self);
}

void Message::follow(const Pointer& self) {
  core().endpoint().follow(letter_.transfer(), [self] {
    auto& message = static_cast<Message&>(*self);
    message.letter_.report(message.outcome());
    message.end(self);
  });
}

void Message::look() {
  if (is_followed() || !letter_.has_ended()) return;
  letter_.report(outcome());
  end(nullptr);
}

bool Message::cancel() {
  if (letter_.is_send()) return false;
  core().worker().flush();
  return core().endpoint().cancel(letter_.transfer());
}

void Message::detach(const Pointer& self) {
  if (is_followed()) return;
  is_detached_ = true;
  follow(self);
}

}  // namespace copse::api
