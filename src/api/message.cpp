#include "api/message.hpp"

#include <limits>

namespace copse::api {
namespace {

void fill_in(Status& status, int source, p2p::Tag tag, std::size_t bytes) {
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

bool SendArgs::try_at_once(const Comm& comm, const Input& data) const {
  if (mode.synchronous || mode.priority != 0 || !data.layout().is_contiguous()) return false;
  require_memory(data);
  const int peer = comm.group().job_rank(rank);
  return comm.instance().endpoint().send_at_once(
      peer, p2p::Tag::user(comm.context(), checked_tag(tag)), {first_byte(data), data.bytes()});
}

// No program's tag has the service bit, so the mask can always include it. All receives of an exact
// tag then have the same mask.
p2p::MatchSpec ReceiveArgs::spec(const Comm& comm) const {
  const std::uint32_t mask = tags.mask | p2p::Tag::service_bit;
  return {context, source == any_source ? p2p::any_peer : comm.group().job_rank(source),
          checked_tag(tags.tag) & mask, mask};
}

Status ReceiveArgs::run(const Comm& comm, const Output& data) const {
  if (data.layout().is_contiguous()) {
    require_memory(data);
    if (const auto header = comm.instance().endpoint().receive_at_once(
            spec(comm), {first_byte(data), data.bytes()}))
      return status_of(comm, header->source, header->tag(), header->bytes);
  }
  return Message(comm, *this, data).run();
}

Status status_of(const Comm& comm, int sender, p2p::Tag tag, std::size_t bytes) {
  return {comm.group().rank_of(tag.author_or(sender)), static_cast<int>(tag.number()), bytes};
}

Message::Message(const Comm& comm, const SendArgs& args, const Input& data)
    : comm_(comm),
      buffer_transfer_(comm.group().job_rank(args.rank),
                       p2p::Tag::user(comm.context(), checked_tag(args.tag)), data),
      is_send_(true),
      rank_(args.rank) {
  transfer().priority = checked_priority(args.mode.priority);
  transfer().is_synchronous = args.mode.synchronous;
}

Message::Message(const Comm& comm, const ReceiveArgs& args, const Output& data)
    : comm_(comm), buffer_transfer_(p2p::any_peer, {}, data), is_send_(false), rank_(args.source) {
  const p2p::MatchSpec spec = args.spec(comm);
  transfer().peer = spec.source;
  transfer().tag = p2p::Tag::user(spec.context, spec.tag);
  transfer().tag_mask = spec.mask;
}

void Message::post() { is_send_ ? endpoint().send(transfer()) : endpoint().receive(transfer()); }

void Message::report(Status& status) const {
  const p2p::Transfer& transfer = buffer_transfer_.transfer;
  if (!transfer.is_done()) {
    status.error = failure_of(transfer, endpoint());
  } else if (is_send_) {
    fill_in(status, comm_.group().rank(), transfer.tag, transfer.data.bytes());
    if (transfer.is_cancelled()) status.error = never_received();
  } else if (transfer.is_cancelled()) {
    status.is_cancelled = true;
  } else {
    fill_in(status, comm_.group().rank_of(transfer.tag.author_or(transfer.peer)), transfer.tag,
            transfer.message_bytes());
    if (transfer.is_truncated()) status.error = truncation(status, transfer.data.bytes());
  }
}

std::string Message::describe() const {
  if (rank_ == any_source) return "a receive from any rank";
  return fmt::format("a {} rank {}", is_send_ ? "send to" : "receive from", rank_);
}

Status Message::run() {
  post();
  comm_.instance().wait_until([&] { return has_ended(); });
  Status status;
  report(status);
  if (status.error) throw Error(*status.error);
  if (status.is_cancelled) comm_.instance().require_open();
  return status;
}

void MessageRequest::launch(const Pointer& self) {
  message_.post();
  if (is_followed()) follow(self);
}

void MessageRequest::follow(const Pointer& self) {
  instance().endpoint().follow(message_.transfer(), [self] {
    auto& request = static_cast<MessageRequest&>(*self);
    request.message_.report(request.outcome());
    request.end(self);
  });
}

void MessageRequest::poll_completion() {
  if (is_followed() || !message_.has_ended()) return;
  message_.report(outcome());
  end(nullptr);
}

bool MessageRequest::cancel() {
  if (message_.is_send()) return false;
  instance().worker().flush();
  return instance().endpoint().cancel(message_.transfer());
}

void MessageRequest::detach(const Pointer& self) {
  if (is_followed()) return;
  is_detached_ = true;
  follow(self);
}

}  // namespace copse::api
