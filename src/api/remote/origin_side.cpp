#include "api/remote/origin_side.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace copse::api {
namespace {

constexpr std::size_t window_bytes = 1 * mib;
constexpr std::size_t bookkeeping_bytes = 256;
// At most so much of a window is taken by posts for which no ack has been asked.
constexpr std::size_t most_posts_bytes = window_bytes / 64;
// Once the program has ignored so many acks, and looked at none, later ones can wait.
constexpr std::uint64_t least_unwatched_acks = 16;

auto report_to_local(const OriginSide::Completions& completions) {
  return [completions](const std::optional<Error>& error) { completions.local.report(error); };
}

WireHeader wire_header_of(Opcode opcode, const Relay& relay) {
  return {.opcode = opcode,
          .priority = relay.priority,
          .number = static_cast<std::int32_t>(relay.tag),
          .author = relay.author,
          .address = relay.context};
}

}  // namespace

// An active message that a callback sends is never held by the window. The window opens only as the
// target's handlers run, and those might in turn be waiting for this rank's.
void OriginSide::send(int target, WireHeader wire, const Layout* place, const Input& header,
                      const Input& payload, const Completions& completions) {
  const Opcode opcode = wire.opcode;
  wire.sequence = ++last_sequence_;
  wire.ack_can_wait = can_ack_wait(target, opcode) ? 1 : 0;
  Envelope envelope(wire, place, header, payload);
  const bool is_enclosed = envelope.encloses_payload();
  const bool must_be_kept = !is_enclosed && place == nullptr;
  const std::size_t weight_bytes =
      bookkeeping_bytes + envelope.bytes().size() + (must_be_kept ? payload.bytes() : 0);

  if (opcode == Opcode::get)
    endpoint_.receive(target, endpoint_.own_tag(reply_tag), payload, report_to_local(completions));
  endpoint_.send(target, std::move(envelope));
  if (opcode != Opcode::get && !is_enclosed)
    endpoint_.send(target, endpoint_.own_tag(payload_tag), payload, report_to_local(completions),
                   wire.priority);

  // The records are made while the envelope is on its way.
  const bool is_held = free_share(target, opcode) == 0 &&
                       (opcode != Opcode::active_message || !Callbacks::is_running_here());
  Window& window = windows_[target][window_of(opcode)];
  pending_.emplace(
      wire.sequence,
      Pending{target, opcode, weight_bytes + std::exchange(window.posts_bytes, 0),
              completions.remote, is_held ? completions.local : CountedRequest::Part()});
  window.used_bytes += weight_bytes;
  if (opcode == Opcode::put) pending_puts_.emplace(target, wire.sequence);
}

bool OriginSide::can_ack_wait(int target, Opcode opcode) const {
  return !needs_prompt_acks_ && acks_ >= least_unwatched_acks &&
         (opcode == Opcode::put || opcode == Opcode::active_message) &&
         windows_[target][window_of(opcode)].used_bytes < window_bytes / 2;
}

bool OriginSide::ends_locally_at_once(int target, Opcode opcode, const Layout* place,
                                      const Input& header, const Input& payload) const {
  return free_share(target, opcode) > 0 && Envelope::is_sure_to_enclose(place, header, payload);
}

bool OriginSide::try_post(int target, const Relay& relay) {
  Window& window = windows_[target][window_of(Opcode::post)];
  if (window.used_bytes >= window_bytes || window.posts_bytes >= most_posts_bytes) return false;
  endpoint_.send(target, Envelope(wire_header_of(Opcode::post, relay), nullptr, {}, {}));
  const std::size_t weight_bytes = bookkeeping_bytes + sizeof(WireHeader);
  window.used_bytes += weight_bytes;
  window.posts_bytes += weight_bytes;
  return true;
}

void OriginSide::post(int target, const Relay& relay, const Completions& completions) {
  send(target, wire_header_of(Opcode::post, relay), nullptr, {}, {}, completions);
}

void OriginSide::send_directly(int target, const Relay& relay, const Input& data,
                               const Completions& completions) const {
  endpoint_.send(target, p2p::Tag::relayed(relay.context, relay.tag, relay.author), data,
                 report_to_local(completions), relay.priority);
}

// Each step hands half of the remaining targets to the first rank of that half.
void OriginSide::multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                           const Completions& completions) {
  const bool includes_self = std::erase(targets, rank_) > 0;
  for (std::span<const int> left = targets; !left.empty();) {
    const std::span<const int> half = left.last((left.size() + 1) / 2);
    left = left.first(left.size() - half.size());
    half.size() == 1 ? send_directly(half[0], relay, data, completions)
                     : send_through(half[0], half.subspan(1), relay, data, completions);
  }
  if (includes_self) send_directly(rank_, relay, data, completions);
}

void OriginSide::send_through(int target, std::span<const int> further, const Relay& relay,
                              const Input& data, const Completions& completions) {
  send(target, wire_header_of(Opcode::relay, relay), nullptr, further, data, completions);
}

void OriginSide::acknowledge(std::uint64_t sequence, const std::optional<Error>& error) {
  const auto entry = pending_.extract(sequence);
  if (!entry)
    fail(Fault::transport, "rank {} has an acknowledgement of a message that it has not sent",
         rank_);
  ++acks_;
  needs_prompt_acks_ |= entry.mapped().remote.is_watched();
  settle(sequence, entry.mapped(), error);
}

void OriginSide::settle(std::uint64_t sequence, const Pending& pending,
                        const std::optional<Error>& error) {
  windows_[pending.target][window_of(pending.opcode)].used_bytes -= pending.weight_bytes;
  if (pending.opcode == Opcode::put) pending_puts_.erase({pending.target, sequence});
  pending.remote.report(error);
}

void OriginSide::fail_all(const Error& cause) {
  while (!pending_.empty()) {
    const auto entry = pending_.extract(pending_.begin());
    settle(entry.key(), entry.mapped(), cause);
  }
}

bool OriginSide::have_puts_landed(std::uint64_t up_to_sequence, int ignored_target) const {
  constexpr std::uint64_t last = std::numeric_limits<std::uint64_t>::max();
  for (auto oldest = pending_puts_.begin(); oldest != pending_puts_.end();
       oldest = pending_puts_.upper_bound({oldest->first, last})) {
    if (oldest->first != ignored_target && oldest->second <= up_to_sequence) return false;
  }
  return true;
}

double OriginSide::free_share(int target, Opcode opcode) const {
  const std::size_t used_bytes =
      std::min(windows_[target][window_of(opcode)].used_bytes, window_bytes);
  return static_cast<double>(window_bytes - used_bytes) / window_bytes;
}

}  // namespace copse::api
