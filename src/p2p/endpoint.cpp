#include "p2p/endpoint.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

namespace copse::p2p {
namespace {

Header header_for(PacketKind kind, const Transfer& transfer, std::size_t bytes) {
  return {.kind = kind,
          .priority = transfer.priority,
          .context = transfer.tag.context(),
          .label = transfer.tag.label(),
          .bytes = bytes,
          .argument = transfer.signature};
}

MatchSpec message_of(const Header& header) {
  const Tag tag = header.tag();
  return {tag.context(), tag.author_or(header.source), tag.number()};
}

}  // namespace

Endpoint::Endpoint(int rank, std::shared_ptr<const Nodes> nodes, std::unique_ptr<Driver> local,
                   std::unique_ptr<Driver> network)
    : rank_(rank), nodes_(std::move(nodes)), node_(nodes_->node_of(rank)) {
  for (std::unique_ptr<Driver>* const driver : {&local, &network}) {
    if (*driver == nullptr) continue;
    const Driver::Limits limits = (*driver)->limits();
    links_.push_back({std::move(*driver), limits});
  }
  local_peers_.assign(nodes_->size(node_), {&links_.front()});
}

Endpoint::Peer& Endpoint::remote_peer(int rank) {
  return remote_peers_.try_emplace(rank, Peer{&links_.at(1)}).first->second;
}

void Endpoint::fail_for_good(const Error& cause) {
  for (const Link& link : links_) link.driver->abandon();
  failure_.keep(cause);
  due_callbacks_.splice(due_callbacks_.end(), awaited_callbacks_);
  post_event();
}

void Endpoint::abandon(const Error& cause) {
  const std::scoped_lock lock(mutex_);
  fail_for_good(cause);
}

bool Endpoint::poll_links(std::size_t count) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && guarded([&] {
           bool moved = !backlogs_.empty() && flush_backlogs();
           for (Link& link : links_ | std::views::take(count)) {
             moved |= link.driver->poll(*this);
             while (!link.starved.empty() && try_send_cts(*link.starved.begin()->second)) {
               link.starved.erase(link.starved.begin());
             }
           }
           return moved;
         });
}

int Endpoint::cost_units(std::size_t bytes) {
  return 1 + static_cast<int>(divide_up(bytes, credit_unit_bytes));
}

bool Endpoint::is_eager(const Peer& peer, std::size_t bytes) {
  return bytes <= peer.link->limits.payload_bytes && cost_units(bytes) <= peer.credit_units;
}

// A transfer starts with one pending part: a send's data, or a receive's match.
void Endpoint::begin(Transfer& transfer) {
  mark_pending(transfer);
  transfer.is_cancelled_ = false;
  transfer.pending_parts_ = 1;
  transfer.message_bytes_ = 0;
  transfer.moved_bytes_ = 0;
  transfer.serial_ = 0;
  transfer.has_sent_early_cts_ = false;
  if (transfer.tag.is_users()) ++counters_.unfinished;
}

// The owner may reuse the transfer as soon as its last part is finished.
void Endpoint::finish_part(Transfer& transfer) {
  if (--transfer.pending_parts_ > 0) return;
  if (transfer.tag.is_users()) --counters_.unfinished;
  if (transfer.callback_) {
    due_callbacks_.splice(due_callbacks_.end(), awaited_callbacks_, *transfer.callback_);
    transfer.callback_.reset();
    post_event();
  }
  complete(transfer);
}

Piece Endpoint::next_piece(Transfer& transfer) {
  std::size_t most = peer_of(transfer.peer).link->limits.piece_bytes;
  if (transfer.tag.is_users()) most = std::min(most, user_piece_bytes);
  return {&transfer, transfer.moved_bytes_,
          std::min(most, transfer.bulk_bytes_ - transfer.moved_bytes_)};
}

// Packets going out

void Endpoint::emit(int peer, Header header, Transfer* owner) {
  header.source = rank_;
  header.credit_units = static_cast<std::uint16_t>(std::exchange(peer_of(peer).owed_units, 0));
  if (owner != nullptr) ++owner->pending_parts_;
  if (header.is_users()) ++counters_.packets_sent;
  const Outgoing packet{header, owner};
  if (is_backlogged(peer) || send_frame(peer, {&packet, 1}) == 0)
    backlogs_.try_emplace(peer, &memory_).first->second.add(packet);
}

std::size_t Endpoint::send_frame(int peer, std::span<const Outgoing> packets) {
  Peer& target = peer_of(peer);
  if (target.pace.is_stalled()) return 0;
  const auto [count, is_pending] = target.link->driver->send_frame(peer, packets);
  if (count == 0) return 0;
  ++counters_.frames_sent;
  if (target.link->limits.hides_stalls) target.pace.note_sent(packets[count - 1].header);
  for (const Outgoing& packet : packets.first(is_pending ? 0 : count)) {
    if (packet.owner != nullptr) finish_part(*packet.owner);
  }
  return count;
}

bool Endpoint::flush_backlogs() {
  bool moved = false;
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [peer, backlog] = *entry;
    const std::size_t count = send_frame(peer, backlog.packets());
    backlog.remove_first(count);
    moved |= count > 0;
    if (backlog.packets().empty()) {
      entry = backlogs_.erase(entry);
    } else if (count == 0) {
      ++entry;
    }
  }
  return moved;
}

void Endpoint::on_packet_sent(Transfer& owner) { finish_part(owner); }

// Sending

void Endpoint::send(Transfer& transfer) {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    Peer& peer = peer_of(transfer.peer);
    const std::size_t bytes = transfer.data.bytes();
    begin(transfer);
    if (is_eager(peer, bytes) && !transfer.is_synchronous) {
      peer.credit_units -= cost_units(bytes);
      emit(transfer.peer, header_for(PacketKind::eager, transfer, bytes), &transfer);
      finish_part(transfer);
      return;
    }
    if (!transfer.tag.is_collective()) transfer.serial_ = ++last_serial_;
    const bool is_tiny = transfer.tag.is_users() && bytes <= credit_unit_bytes;
    Header rts = header_for(is_tiny ? PacketKind::rts_with_data : PacketKind::rts, transfer, bytes);
    rts.serial = transfer.serial_;
    emit(transfer.peer, rts, &transfer);
    await_cts(transfer);
  });
}

bool Endpoint::send_at_once(int peer, Tag tag, const datav::View& data, std::uint32_t signature) {
  const std::scoped_lock lock(mutex_);
  Peer& target = peer_of(peer);
  if (has_failed() || !is_eager(target, data.bytes()) || is_backlogged(peer)) return false;
  const Header header{.kind = PacketKind::eager,
                      .credit_units = static_cast<std::uint16_t>(target.owed_units),
                      .source = rank_,
                      .context = tag.context(),
                      .label = tag.label(),
                      .bytes = data.bytes(),
                      .argument = signature};
  if (!target.link->driver->send_at_once(peer, header, data)) return false;
  target.owed_units = 0;
  target.credit_units -= cost_units(data.bytes());
  if (tag.is_users()) ++counters_.packets_sent;
  ++counters_.frames_sent;
  return true;
}

void Endpoint::await_cts(Transfer& send) {
  const MatchKey key{send.peer, send.tag, send.serial_};
  if (const auto cts = unexpected_cts_.pop(key)) {
    use_cts(send, *cts);
  } else {
    awaiting_cts(send.tag).push(key, &send);
  }
}

void Endpoint::use_cts(Transfer& send, const Header& cts) {
  const std::size_t bytes = send.data.bytes();
  if (send.tag.is_collective() ? cts.bytes != bytes : cts.bytes > bytes) {
    fail_on_lengths(rank_, bytes, send.peer, cts.bytes);
  }
  send.bulk_bytes_ = cts.bytes;
  if (cts.bytes <= send.moved_bytes_) return finish_part(send);
  if (!send.tag.is_users())
    return peer_of(send.peer).link->driver->send_piece(next_piece(send), cts.receive_id());
  cleared_sends_.emplace(std::pair(send.peer, -send.priority),
                         ClearedSend{&send, cts.receive_id()});
  launch_pieces(send.peer);
}

void Endpoint::launch_pieces(int peer) {
  auto next = cleared_sends_.lower_bound({peer, std::numeric_limits<int>::min()});
  for (std::size_t& in_flight = peer_of(peer).in_flight_bytes;
       in_flight < in_flight_bytes_limit && next != cleared_sends_.end() &&
       next->first.first == peer;
       next = cleared_sends_.erase(next)) {
    const Piece piece = next_piece(*next->second.send);
    in_flight += std::max(piece.bytes, least_piece_weight);
    peer_of(peer).link->driver->send_piece(piece, next->second.receive_id);
  }
}

void Endpoint::on_piece_sent(const Piece& piece) {
  Transfer& send = *piece.transfer;
  send.moved_bytes_ += piece.bytes;
  if (send.tag.is_users()) {
    peer_of(send.peer).in_flight_bytes -= std::max(piece.bytes, least_piece_weight);
    launch_pieces(send.peer);
  }
  if (send.moved_bytes_ < send.bulk_bytes_) return await_cts(send);
  finish_part(send);
}

// Receiving

void Endpoint::receive(Transfer& transfer) {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    begin(transfer);
    if (!transfer.tag.is_users()) return receive_exactly(transfer);
    if (users_messages_.empty() || !accept_unexpected(transfer))
      transfer.place_ = users_receives_.push(transfer.spec(), &transfer);
  });
}

void Endpoint::deliver_signal(Tag tag) {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    peer_of(rank_).credit_units -= cost_units(0);  // which its receive gives back
    on_message({.kind = PacketKind::eager,
                .source = rank_,
                .context = tag.context(),
                .label = tag.label()},
               {});
  });
}

bool Endpoint::accept_unexpected(Transfer& receive) {
  const auto arrival = users_messages_.pop(receive.spec());
  if (arrival) accept(receive, arrival->header, arrival->payload);
  return arrival.has_value();
}

// Takes the next frame from within the node, if that is one eager packet that is wanted.
std::optional<Header> Endpoint::take_eager_packet(auto is_wanted, auto unpack) {
  return guarded([&]() -> std::optional<Header> {
    Driver& driver = *links_.front().driver;
    const std::span<const std::byte> frame = driver.peek_frame();
    if (frame.empty()) return {};
    const Header header = first_header(frame);
    if (header.kind != PacketKind::eager || frame.size() != sizeof header + header.bytes ||
        !is_wanted(header)) {
      return {};
    }
    unpack(frame.subspan(sizeof header));
    driver.drop_frame();
    note_arrival(header);
    return_credit(header.source, header.bytes);
    return header;
  });
}

std::optional<Header> Endpoint::take_unexpected(const MatchSpec& spec, std::span<std::byte> room) {
  const Arrival* const arrival = users_messages_.find(spec);
  if (arrival == nullptr || arrival->header.kind != PacketKind::eager ||
      arrival->header.bytes > room.size())
    return {};
  const Header header = arrival->header;
  datav::copy_bytes(room.data(), arrival->payload.data(), header.bytes);
  users_messages_.pop(spec);
  return_credit(header.source, header.bytes);
  return header;
}

// A frame is taken only while both queues are empty, so that no older message or receive is passed
// over.
std::optional<Header> Endpoint::receive_at_once(const MatchSpec& spec, std::span<std::byte> room) {
  const std::scoped_lock lock(mutex_);
  if (!users_messages_.empty()) return guarded([&] { return take_unexpected(spec, room); });
  if (users_receives_.size() > 0) return {};
  return take_eager_packet(
      [&](const Header& header) {
        return header.tag().is_users() && spec.is_fulfilled_by(message_of(header)) &&
               header.bytes <= room.size();
      },
      [&](std::span<const std::byte> payload) {
        datav::copy_bytes(room.data(), payload.data(), payload.size());
      });
}

// No other message or receive has a collective's tag and peer.
bool Endpoint::receive_at_once(int peer, Tag tag, const datav::View& data,
                               std::uint32_t signature) {
  const std::scoped_lock lock(mutex_);
  is_read_directly_ = true;
  const auto is_wanted = [&](const Header& header) {
    return header.source == peer && header.tag() == tag && header.bytes == data.bytes() &&
           header.signature() == signature;
  };
  const auto unpack = [&](std::span<const std::byte> payload) { data.unpack(payload.data()); };
  return take_eager_packet(is_wanted, unpack).has_value();
}

void Endpoint::receive_exactly(Transfer& transfer) {
  Link& link = *peer_of(transfer.peer).link;
  const MatchKey key{transfer.peer, transfer.tag};
  if (const auto arrival = unexpected_.pop(key)) {
    return accept(transfer, arrival->header, arrival->payload);
  }
  posted_.push(key, &transfer);
  // An early CTS saves the sender a round trip that would queue behind bulk data. Half of the
  // driver's receives are kept for messages whose RTS has arrived, so that late senders cannot
  // starve those.
  if (transfer.tag.is_collective() && !transfer.has_spare_room &&
      transfer.data.bytes() > link.limits.payload_bytes &&
      link.early_cts_count < link.limits.expected_pieces / 2) {
    transfer.bulk_bytes_ = transfer.data.bytes();
    if (!try_send_cts(transfer)) return;
    ++transfer.pending_parts_;
    transfer.has_sent_early_cts_ = true;
    ++link.early_cts_count;
  }
}

Header Endpoint::first_header(std::span<const std::byte> frame) const {
  Header header;
  if (frame.size() >= sizeof header) std::memcpy(&header, frame.data(), sizeof header);
  if (!header.is_possible(frame.size(), nodes_->by_node().size()))
    fail(Fault::transport, "rank {} received a malformed packet", rank_);
  return header;
}

// Stops the poll once the last posted receive is matched, because further messages would only be
// copied to the unexpected queue. For the same reason, a poll between collectives that read the
// inbox directly takes only one frame. If it took all, a receiver that is behind its sender would
// find every message in that queue, and never catch up (bench/sweep, gatherv).
bool Endpoint::on_frame(std::span<const std::byte> frame) {
  const auto has_receives = [&] { return users_receives_.size() + posted_.size() > 0; };
  const bool may_stop = std::exchange(is_read_directly_, false) || has_receives();
  while (!frame.empty()) {
    const Header header = first_header(frame);
    note_arrival(header);
    if (header.kind == PacketKind::cts) {
      on_cts(header);
    } else if (header.kind != PacketKind::credit) {
      on_message(header, frame.subspan(sizeof header, header.payload_bytes()));
    }
    frame = frame.subspan(sizeof header + header.payload_bytes());
    if (frame.empty() && peer_of(header.source).link->limits.hides_stalls) update_pace(header);
  }
  return !may_stop || has_receives();
}

// A peer with a backlog needs no separate answer, since the backlog is about to leave.
void Endpoint::update_pace(const Header& last) {
  Pace& pace = peer_of(last.source).pace;
  pace.note_received(last);
  if (pace.owes_answer() && !is_backlogged(last.source))
    emit(last.source, {.kind = PacketKind::credit}, nullptr);
}

void Endpoint::note_arrival(const Header& header) {
  peer_of(header.source).credit_units += header.credit_units;
  if (header.is_users()) ++counters_.packets_received;
}

void Endpoint::on_cts(const Header& cts) {
  const MatchKey key{cts.source, cts.tag(), cts.serial};
  if (const auto send = awaiting_cts(key.tag).pop(key)) return use_cts(**send, cts);
  unexpected_cts_.push(key, cts);
}

void Endpoint::on_message(const Header& header, std::span<const std::byte> payload) {
  if (header.tag().is_services()) return keep_for_service(header, payload);
  const std::optional<Transfer*> receive = header.tag().is_users()
                                               ? users_receives_.pop(message_of(header))
                                               : posted_.pop({header.source, header.tag()});
  receive ? accept(**receive, header, payload) : keep_unexpected(header, payload);
}

void Endpoint::keep_unexpected(const Header& header, std::span<const std::byte> payload) {
  const Tag tag = header.tag();
  Arrival arrival{header, {payload.begin(), payload.end(), &memory_}};
  if (!tag.is_users()) return unexpected_.push({header.source, tag}, std::move(arrival));
  users_messages_.push(message_of(header), std::move(arrival));
}

// A service takes every message, and has its own flow control. So the credit goes back at once.
void Endpoint::keep_for_service(const Header& header, std::span<const std::byte> payload) {
  ServiceMessage& message = service_messages_.emplace_back(ServiceMessage{header});
  post_event();
  if (!message.is_whole()) return keep_unexpected(header, payload);
  datav::copy_bytes(message.data.reserve(payload.size()), payload.data(), payload.size());
  return_credit(header.source, payload.size());
}

void Endpoint::accept(Transfer& receive, const Header& header, std::span<const std::byte> payload) {
  if (receive.tag.is_collective()) require_fit(receive, rank_, header.bytes, header.signature());
  receive.peer = header.source;
  receive.tag = header.tag();
  receive.priority = header.priority;
  receive.place_.reset();
  receive.message_bytes_ = header.bytes;
  const std::size_t bytes = std::min(header.bytes, receive.data.bytes());
  if (header.kind != PacketKind::rts) receive.data.unpack(0, bytes, payload.data());
  if (header.kind == PacketKind::eager) {
    return_credit(receive.peer, payload.size());
  } else if (receive.has_sent_early_cts_) {
    --peer_of(receive.peer).link->early_cts_count;
  } else {
    receive.bulk_bytes_ = header.kind == PacketKind::rts ? bytes : 0;
    receive.serial_ = header.serial;
    if (receive.bulk_bytes_ > 0) ++receive.pending_parts_;
    send_or_queue_cts(receive);
  }
  finish_part(receive);
}

// Credit rides on whatever goes to the peer next, and travels alone only once much is owed.
void Endpoint::return_credit(int peer, std::size_t bytes) {
  peer_of(peer).owed_units += cost_units(bytes);
  if (peer_of(peer).owed_units >= initial_credit_units / 2) {
    emit(peer, {.kind = PacketKind::credit}, nullptr);
  }
}

bool Endpoint::try_send_cts(Transfer& receive) {
  Header cts = header_for(PacketKind::cts, receive, receive.bulk_bytes_);
  cts.serial = receive.serial_;
  if (receive.bulk_bytes_ > 0) {
    const auto receive_id = peer_of(receive.peer).link->driver->expect_piece(next_piece(receive));
    if (!receive_id) return false;
    cts.argument = *receive_id;
  }
  emit(receive.peer, cts, &receive);
  return true;
}

// Room in the driver that has just come free is for the receives that have been waiting, not for a
// new message.
void Endpoint::send_or_queue_cts(Transfer& receive) {
  auto& starved = peer_of(receive.peer).link->starved;
  const bool must_queue = !starved.empty() && receive.bulk_bytes_ > 0 && receive.moved_bytes_ == 0;
  if (must_queue || !try_send_cts(receive)) starved.emplace(receive.priority, &receive);
}

void Endpoint::on_piece_received(const Piece& piece) {
  Transfer& receive = *piece.transfer;
  receive.moved_bytes_ += piece.bytes;
  if (receive.moved_bytes_ < receive.bulk_bytes_) return send_or_queue_cts(receive);
  finish_part(receive);
}

}  // namespace copse::p2p
