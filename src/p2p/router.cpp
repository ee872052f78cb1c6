#include "p2p/router.hpp"

namespace copse::p2p {

void Router::give_to_host(void (Transport::*post)(Transfer&), Transfer& transfer) try {
  throw_if_failed();
  (*host_.*post)(transfer);
} catch (...) {
  abandon(Error::current());
  throw;
}

// The host comes first, since alerts must go on moving after a failure.
bool Router::poll_with_host() try {
  const bool has_host_moved = host_->poll();
  while (const std::optional<Alert> alert = host_->take_alert()) {
    if (alert->kind == Alert::Kind::revoked) {
      record_revocation(*alert);
    } else {
      lose_rank(alert->error());
    }
  }
  return endpoint_->poll() || has_host_moved;
} catch (...) {
  abandon(Error::current());
  throw;
}

void Router::poll_quietly() try { poll(); } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

void Router::abandon(const Error& cause) {
  endpoint_->abandon(cause);
  if (host_) host_->abandon(cause);
}

void Router::lose_rank(const Error& cause) {
  endpoint_->lose_rank(cause);
  if (host_) host_->abandon(cause);
}

std::optional<int> Router::find_sender(Tag tag) {
  const std::optional<int> local = endpoint_->find_sender(tag);
  return local || !host_ ? local : host_->find_sender(tag);
}

void Router::require_same_call(Tag tag, std::uint32_t signature) {
  endpoint_->require_same_call(tag, signature);
  if (host_) host_->require_same_call(tag, signature);
}

// With a host transport, the detector's ring stays within the node.
void Router::broadcast_alert(const Alert& alert, std::span<const int> ranks) {
  if (detector_) detector_->send_alert(alert);
  for (const int rank : ranks) {
    if (goes_by_host(rank)) host_->send_alert(rank, alert);
  }
}

bool Router::record_revocation(const Alert& alert) {
  return revocations_.add({alert.context, alert.first_call, alert.error()});
}

void Router::revoke(const Revocation& revocation, std::span<const int> members) {
  const bool is_new = revocations_.add(revocation);
  if (endpoint_->has_lost_rank()) return;
  Alert alert = Alert::of(Alert::Kind::revoked, placement_->rank(), revocation.cause);
  alert.context = revocation.context;
  alert.first_call = revocation.first_call;
  if (is_new) broadcast_alert(alert, members);
  if (endpoint_->has_failed()) report_failure(revocation.cause);
}

void Router::report_failure(const Error& cause) {
  if (has_sent_failure_alert_.exchange(true, std::memory_order_relaxed)) return;
  broadcast_alert(Alert::of(Alert::Kind::failed, placement_->rank(), cause),
                  placement_->nodes()->by_node());
}

void Router::withdraw(const Error& cause) {
  if (!endpoint_->has_lost_rank()) report_failure(cause);
  lose_rank(cause);
}

void Router::close(const Bootstrap& bootstrap) {
  for (Backoff backoff({}, doorbell()); host_ && !host_->is_flushed(); backoff.rest())
    poll_quietly();
  if (placement_->node_count() > 1) bootstrap.barrier([&] { poll_quietly(); });
  if (detector_) detector_->say_goodbye();
  if (host_) host_->close();
}

}  // namespace copse::p2p
