#include "p2p/endpoint.hpp"

#include <algorithm>
#include <utility>

namespace copse::p2p {
namespace {

Header header_for(PacketKind kind, const Transfer& transfer, std::size_t bytes) {
  return {.kind = kind,
          .context = transfer.tag.context(),
          .label = transfer.tag.label(),
          .bytes = bytes};
}

[[noreturn]] void fail_on_lengths(int sender, std::size_t sent, int receiver, std::size_t wanted) {
  fail(Fault::mismatch,
       "ranks disagree about a collective: rank {} sends {} bytes where rank {} expects {}", sender,
       sent, receiver, wanted);
}

}  // namespace

Endpoint::Endpoint(int rank, std::vector<std::unique_ptr<Driver>> drivers,
                   const std::vector<int>& routes)
    : rank_(rank) {
  for (auto& driver : drivers) {
    const Driver::Limits limits = driver->limits();
    links_.push_back({std::move(driver), limits});
  }
  for (const int route : routes) peers_.push_back({&links_.at(route)});
}

// The caller holds the mutex.
template <class Action>
auto Endpoint::guarded(Action action) {
  throw_if_failed();
  try {
    return action();
  } catch (...) {
    failure_.keep(Error::current());
    throw Error::current();
  }
}

void Endpoint::abandon(const Error& cause) {
  const std::scoped_lock lock(mutex_);
  failure_.keep(cause);
}

bool Endpoint::poll() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && guarded([&] {
           bool moved = flush_backlogs();
           for (Link& link : links_) {
             moved |= link.driver->poll(*this);
             while (!link.starved.empty() && try_grant(*link.starved.front())) {
               link.starved.pop_front();
             }
           }
           return moved;
         });
}

int Endpoint::cost_units(std::size_t bytes) {
  return 1 + static_cast<int>(divide_up(bytes, credit_unit_bytes));
}

// The one unsettled item is a send's data or a receive's match.
void Endpoint::begin(Transfer& transfer) {
  transfer.done_.store(false, std::memory_order_relaxed);
  transfer.unsettled_ = 1;
  transfer.moved_bytes_ = 0;
  transfer.serial_ = 0;
  transfer.granted_early_ = false;
}

// The owner may reuse the transfer as soon as the last item is settled.
void Endpoint::settle(Transfer& transfer) {
  if (--transfer.unsettled_ == 0) transfer.done_.store(true, std::memory_order_release);
}

Piece Endpoint::next_piece(Transfer& transfer) const {
  const std::size_t most = peers_[transfer.peer].link->limits.piece_bytes;
  return {&transfer, transfer.moved_bytes_,
          std::min(most, transfer.bulk_bytes_ - transfer.moved_bytes_)};
}

// Packets going out

void Endpoint::emit(int peer, Header header, Transfer* owner) {
  header.source = rank_;
  header.credit_units = static_cast<std::uint16_t>(std::exchange(peers_[peer].owed_units, 0));
  if (owner != nullptr) ++owner->unsettled_;
  const bool must_queue = !backlogs_.empty() && backlogs_.contains(peer);
  if (must_queue || !try_emit(peer, {header, owner})) backlogs_[peer].push_back({header, owner});
}

bool Endpoint::try_emit(int peer, const Outgoing& packet) {
  const auto posted = peers_[peer].link->driver->send_packet(peer, packet.header, packet.owner);
  if (posted == Driver::Posted::done && packet.owner != nullptr) settle(*packet.owner);
  return posted != Driver::Posted::retry;
}

bool Endpoint::flush_backlogs() {
  bool moved = false;
  for (auto entry = backlogs_.begin(); entry != backlogs_.end();) {
    auto& [peer, backlog] = *entry;
    for (; !backlog.empty() && try_emit(peer, backlog.front()); moved = true) backlog.pop_front();
    entry = backlog.empty() ? backlogs_.erase(entry) : std::next(entry);
  }
  return moved;
}

void Endpoint::on_packet_sent(Transfer& owner) { settle(owner); }

// Sending

void Endpoint::send(Transfer& transfer) {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    Peer& peer = peers_.at(transfer.peer);
    const std::size_t bytes = transfer.data.bytes();
    begin(transfer);
    if (bytes <= peer.link->limits.payload_bytes && cost_units(bytes) <= peer.credit_units) {
      peer.credit_units -= cost_units(bytes);
      emit(transfer.peer, header_for(PacketKind::eager, transfer, bytes), &transfer);
      settle(transfer);
      return;
    }
    if (!transfer.tag.is_collective()) transfer.serial_ = ++last_serial_;
    Header offer = header_for(PacketKind::offer, transfer, bytes);
    offer.serial = transfer.serial_;
    emit(transfer.peer, offer, &transfer);
    await_grant(transfer);
  });
}

void Endpoint::await_grant(Transfer& send) {
  const MatchKey key{send.peer, send.tag, send.serial_};
  if (const auto grant = unused_grants_.pop(key)) {
    use_grant(send, *grant);
  } else {
    offered_.push(key, &send);
  }
}

void Endpoint::use_grant(Transfer& send, const Header& grant) {
  const std::size_t bytes = send.data.bytes();
  if (send.tag.is_collective() ? grant.bytes != bytes : grant.bytes > bytes) {
    fail_on_lengths(rank_, bytes, send.peer, grant.bytes);
  }
  send.bulk_bytes_ = grant.bytes;
  if (grant.bytes <= send.moved_bytes_) return settle(send);
  peers_[send.peer].link->driver->send_piece(next_piece(send), grant.ticket);
}

void Endpoint::on_piece_sent(const Piece& piece) {
  Transfer& send = *piece.transfer;
  send.moved_bytes_ += piece.bytes;
  if (send.moved_bytes_ < send.bulk_bytes_) return await_grant(send);
  settle(send);
}

// Receiving

void Endpoint::receive(Transfer& transfer) {
  const std::scoped_lock lock(mutex_);
  guarded([&] {
    Link& link = *peers_.at(transfer.peer).link;
    const MatchKey key{transfer.peer, transfer.tag};
    begin(transfer);
    if (const auto arrival = unexpected_.pop(key)) {
      return accept(transfer, arrival->header, arrival->payload);
    }
    posted_.push(key, &transfer);
    // A grant sent now saves the sender a round trip that would queue behind bulk data. Half of
    // the driver's receives are kept for offered data, which late senders thus cannot starve.
    if (transfer.tag.is_collective() && transfer.data.bytes() > link.limits.payload_bytes &&
        link.early_grants < link.limits.expected_pieces / 2) {
      transfer.bulk_bytes_ = transfer.data.bytes();
      if (!try_grant(transfer)) return;
      ++transfer.unsettled_;
      transfer.granted_early_ = true;
      ++link.early_grants;
    }
  });
}

std::optional<int> Endpoint::find_sender(Tag tag) {
  const std::scoped_lock lock(mutex_);
  return unexpected_.find_peer(tag);
}

void Endpoint::on_packet(const Header& header, std::span<const std::byte> payload) {
  if (header.source < 0 || std::cmp_greater_equal(header.source, peers_.size()) ||
      header.kind > PacketKind::credit || payload.size() != payload_bytes(header)) {
    fail(Fault::transport, "rank {} received a malformed packet", rank_);
  }
  peers_[header.source].credit_units += header.credit_units;
  const Tag tag(header.context, header.label);
  if (header.kind == PacketKind::grant) {
    const MatchKey key{header.source, tag, header.serial};
    if (const auto send = offered_.pop(key)) return use_grant(**send, header);
    unused_grants_.push(key, header);
  } else if (header.kind != PacketKind::credit) {
    const MatchKey key{header.source, tag};
    if (const auto receive = posted_.pop(key)) return accept(**receive, header, payload);
    unexpected_.push(key, {header, {payload.begin(), payload.end(), &memory_}});
  }
}

void Endpoint::accept(Transfer& receive, const Header& header, std::span<const std::byte> payload) {
  if (receive.tag.is_collective() && header.bytes != receive.data.bytes()) {
    fail_on_lengths(receive.peer, header.bytes, rank_, receive.data.bytes());
  }
  receive.message_bytes_ = header.bytes;
  const std::size_t bytes = std::min(header.bytes, receive.data.bytes());
  if (header.kind == PacketKind::eager) {
    receive.data.unpack(0, bytes, payload.data());
    return_credit(receive.peer, payload.size());
  } else if (receive.granted_early_) {
    --peers_[receive.peer].link->early_grants;
  } else {
    receive.bulk_bytes_ = bytes;
    receive.serial_ = header.serial;
    if (bytes > 0) ++receive.unsettled_;
    grant(receive);
  }
  settle(receive);
}

// Credit rides on whatever goes to the peer next, and travels alone only once much is owed.
void Endpoint::return_credit(int peer, std::size_t bytes) {
  peers_[peer].owed_units += cost_units(bytes);
  if (peers_[peer].owed_units >= initial_credit_units / 2) {
    emit(peer, {.kind = PacketKind::credit}, nullptr);
  }
}

bool Endpoint::try_grant(Transfer& receive) {
  Header grant = header_for(PacketKind::grant, receive, receive.bulk_bytes_);
  grant.serial = receive.serial_;
  if (receive.bulk_bytes_ > 0) {
    const auto ticket = peers_[receive.peer].link->driver->expect_piece(next_piece(receive));
    if (!ticket) return false;
    grant.ticket = *ticket;
  }
  emit(receive.peer, grant, &receive);
  return true;
}

void Endpoint::grant(Transfer& receive) {
  if (!try_grant(receive)) peers_[receive.peer].link->starved.push_back(&receive);
}

void Endpoint::on_piece_received(const Piece& piece) {
  Transfer& receive = *piece.transfer;
  receive.moved_bytes_ += piece.bytes;
  if (receive.moved_bytes_ < receive.bulk_bytes_) return grant(receive);
  settle(receive);
}

}  // namespace copse::p2p
