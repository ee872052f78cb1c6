#include "api/remote/outbox.hpp"

#include <algorithm>
#include <limits>

namespace copse::api {
namespace {

constexpr std::size_t window_bytes = 1 * mib;
constexpr std::size_t bookkeeping_bytes = 256;

auto teller(const Outbox::Ends& ends) {
  return [ends](const std::optional<Error>& error) { ends.local.report(error); };
}

}  // namespace

// A callback is never held up for handlers: the target's might be held up by this rank's.
void Outbox::send(int target, Cover cover, const Layout* place, const Input& header,
                  const Input& payload, const Ends& ends) {
  const Errand errand = cover.errand;
  cover.serial = ++last_serial_;
  const auto envelope = std::make_shared<Envelope>(cover, place, header, payload);
  const bool is_enclosed = envelope->cover().encloses_payload != 0;
  const bool must_be_kept = !is_enclosed && place == nullptr;
  const bool is_held =
      free_share(target, errand) == 0 && (errand != Errand::call || !Callbacks::is_running_here());
  const std::size_t weight_bytes =
      bookkeeping_bytes + envelope->bytes().size() + (must_be_kept ? payload.bytes() : 0);

  open_.emplace(cover.serial, Open{target, errand, weight_bytes, ends.remote,
                                   is_held ? ends.local : Joint::Part()});
  loads_[target][window_of(errand)] += weight_bytes;
  if (errand == Errand::put) open_puts_.emplace(target, cover.serial);

  if (errand == Errand::get)
    porter_.receive(target, porter_.own_tag(reply_tag), payload, teller(ends));
  porter_.send(
      target, porter_.own_tag(envelope_tag), envelope->bytes(),
      [envelope](const std::optional<Error>&) {}, cover.priority);
  if (errand != Errand::get && !is_enclosed)
    porter_.send(target, porter_.own_tag(payload_tag), payload, teller(ends), cover.priority);
}

// Each step hands half of what is left to the first rank of that half.
void Outbox::multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                       const Ends& ends) {
  const auto send_directly = [&](int target) {
    porter_.send(target, p2p::Tag::relayed(relay.context, relay.tag, relay.author), data,
                 teller(ends), relay.priority);
  };
  const bool includes_self = std::erase(targets, rank_) > 0;
  for (std::span<const int> left = targets; !left.empty();) {
    const std::span<const int> half = left.last((left.size() + 1) / 2);
    left = left.first(left.size() - half.size());
    half.size() == 1 ? send_directly(half[0])
                     : send_through(half[0], half.subspan(1), relay, data, ends);
  }
  if (includes_self) send_directly(rank_);
}

void Outbox::send_through(int target, std::span<const int> further, const Relay& relay,
                          const Input& data, const Ends& ends) {
  const Cover cover{.errand = Errand::relay,
                    .priority = relay.priority,
                    .number = static_cast<std::int32_t>(relay.tag),
                    .author = relay.author,
                    .address = relay.context};
  send(target, cover, nullptr, further, data, ends);
}

void Outbox::close(std::uint64_t serial, const std::optional<Error>& error) {
  const auto entry = open_.extract(serial);
  if (!entry)
    fail(Fault::transport, "rank {} has a receipt for a parcel that it has not sent", rank_);
  settle(serial, entry.mapped(), error);
}

void Outbox::settle(std::uint64_t serial, const Open& open, const std::optional<Error>& error) {
  loads_[open.target][window_of(open.errand)] -= open.weight_bytes;
  if (open.errand == Errand::put) open_puts_.erase({open.target, serial});
  open.remote.report(error);
}

void Outbox::close_all(const Error& cause) {
  while (!open_.empty()) {
    const auto entry = open_.extract(open_.begin());
    settle(entry.key(), entry.mapped(), cause);
  }
}

bool Outbox::have_puts_landed(std::uint64_t up_to_serial, int ignored_target) const {
  constexpr std::uint64_t last = std::numeric_limits<std::uint64_t>::max();
  for (auto oldest = open_puts_.begin(); oldest != open_puts_.end();
       oldest = open_puts_.upper_bound({oldest->first, last})) {
    if (oldest->first != ignored_target && oldest->second <= up_to_serial) return false;
  }
  return true;
}

double Outbox::free_share(int target, Errand errand) const {
  const std::size_t used_bytes = std::min(loads_[target][window_of(errand)], window_bytes);
  return static_cast<double>(window_bytes - used_bytes) / window_bytes;
}

}  // namespace copse::api
