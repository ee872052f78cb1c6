#include "halo/tile.hpp"

#include <limits>

namespace copse::halo {
namespace {

constexpr std::uint64_t abandoned = std::numeric_limits<std::uint64_t>::max();

}  // namespace

void SharedTile::begin(std::uint64_t replay, Op op, bool fills) {
  awaits_reader_ = lends_ && fills && op == Op::halo;
  ready_count_ = 2 * replay + (fills ? 0 : 1);
}

bool SharedTile::is_ready() {
  const std::uint64_t count = counter_.load(std::memory_order_acquire);
  if (count > ready_count_) fail_on(count);
  return count == ready_count_;
}

void SharedTile::pass_on() {
  std::uint64_t count = ready_count_;
  if (!counter_.compare_exchange_strong(count, count + 1, std::memory_order_acq_rel))
    fail_on(count);
  peers_doorbell_.ring();
}

bool SharedTile::is_settled() {
  if (!awaits_reader_) return true;
  const std::uint64_t count = counter_.load(std::memory_order_acquire);
  if (count == abandoned) fail_on(count);
  return count > ready_count_ + 1;
}

void SharedTile::abandon(const Error& /*cause*/) {
  counter_.store(abandoned, std::memory_order_release);
  peers_doorbell_.ring();
}

void SharedTile::fail_on(std::uint64_t count) const {
  if (count == abandoned)
    fail(Fault::transport, "a halo has failed on rank {}, its neighbour", peer_);
  fail(Fault::mismatch,
       "of this rank and rank {}, one exchanges a halo while the other reverses it", peer_);
}

// The kind of replay is in the tag, so that ranks which disagree about it get no wrong data.
void MessageTile::begin(std::uint64_t replay, Op op, bool fills) {
  const bool is_forwards = op == Op::halo;
  fills_ = fills;
  transfer_.peer = address_.peer;
  transfer_.tag =
      p2p::Tag::collective(address_.context, replay, 2 * address_.number + (is_forwards ? 0 : 1));
  transfer_.data.clear();
  transfer_.data.append(is_forwards ? forwards_ : backwards_);
  if (!fills) endpoint_.receive(transfer_);
}

void MessageTile::pass_on() {
  if (fills_) endpoint_.send(transfer_);
}

bool MessageTile::is_settled() {
  if (transfer_.is_done()) return true;
  endpoint_.throw_if_failed();
  return false;
}

void MessageTile::abandon(const Error& cause) {
  if (!transfer_.is_done()) endpoint_.abandon(cause);  // the endpoint still points to the transfer
}

}  // namespace copse::halo
