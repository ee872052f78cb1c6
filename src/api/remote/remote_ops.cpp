#include "api/remote/remote_ops.hpp"

#include <algorithm>
#include <utility>

namespace copse::api {
namespace {

constexpr std::size_t least_recommended_bytes = 256;

}  // namespace

RemoteOps::RemoteOps(const Config& config, Callbacks& callbacks)
    : endpoint_(config.endpoint),
      world_rank_(config.world_rank),
      callback_endpoint_(config.endpoint, config.context),
      segments_(config.world_rank, config.context),
      origin_side_(callback_endpoint_, config.job_rank, config.job_ranks),
      target_side_(callback_endpoint_, origin_side_, segments_, config.job_rank,
                   [this, &callbacks](IncomingOp&& op) {
                     unhandled_.push_back(std::move(op));
                     callbacks.add([this] { handle_oldest(); });
                   }) {}

// The caller holds the mutex. An action that throws may have sent an envelope without its payload,
// so any error fails the endpoint.
void RemoteOps::guarded(const OriginSide::Completions& completions, const auto& action) noexcept {
  try {
    action();
  } catch (...) {
    const Error cause = Error::current();
    completions.local.report(cause);
    completions.remote.report(cause);
    if (!endpoint_.has_failed()) endpoint_.abandon(cause);
    origin_side_.fail_all(cause);
  }
}

void RemoteOps::handle_events() noexcept {
  const std::scoped_lock lock(mutex_);
  guarded({}, [&] { endpoint_.take_events(events_); });
  for (p2p::Callback& callback : events_.callbacks) guarded({}, std::exchange(callback, {}));
  guarded({}, [&] {
    endpoint_.throw_if_failed();
    for (p2p::ServiceMessage& message : events_.messages) target_side_.take_envelope(message);
    events_.messages.empty() ? target_side_.send_acks() : target_side_.send_due_acks();
  });
  events_.callbacks.clear();
  events_.messages.clear();
}

void RemoteOps::send_due_acks() noexcept {
  const std::scoped_lock lock(mutex_);
  guarded({}, [&] { target_side_.send_due_acks(); });
}

// Sending

void RemoteOps::issue(const CountedRequest::Pointer& local, const CountedRequest::Pointer& remote,
                      auto action) {
  const std::scoped_lock lock(mutex_);
  const OriginSide::Completions completions{CountedRequest::Part(remote),
                                            CountedRequest::Part(local)};
  guarded(completions, [&] { action(completions); });
}

void RemoteOps::send(std::span<const Target> targets, Opcode opcode, int handler,
                     const Input& header, const Input& payload,
                     const CountedRequest::Pointer& local, const CountedRequest::Pointer& remote) {
  issue(local, remote, [&](const OriginSide::Completions& completions) {
    for (const Target& target : targets)
      send_to(target, opcode, handler, header, payload, completions);
  });
}

bool RemoteOps::try_send_at_once(const Target& target, Opcode opcode, int handler,
                                 const Input& header, const Input& payload,
                                 const CountedRequest::Pointer& remote) {
  const std::scoped_lock lock(mutex_);
  if (endpoint_.has_failed() || !origin_side_.ends_locally_at_once(
                                    target.rank, opcode, target.place_or_null(), header, payload))
    return false;
  const OriginSide::Completions completions{CountedRequest::Part(remote)};
  guarded(completions, [&] { send_to(target, opcode, handler, header, payload, completions); });
  return true;
}

void RemoteOps::send_to(const Target& target, Opcode opcode, int handler, const Input& header,
                        const Input& payload, const OriginSide::Completions& completions) {
  const WireHeader wire{
      .opcode = opcode, .number = handler, .author = world_rank_, .address = target.segment};
  origin_side_.send(target.rank, wire, target.place_or_null(), header, payload, completions);
}

void RemoteOps::multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                          const CountedRequest::Pointer& sent) {
  issue(sent, nullptr, [&](const OriginSide::Completions& completions) {
    origin_side_.multicast(std::move(targets), relay, data, completions);
  });
}

void RemoteOps::post(int target, const Relay& relay, const CountedRequest::Pointer& sent) {
  issue(sent, nullptr, [&](const OriginSide::Completions& completions) {
    origin_side_.post(target, relay, completions);
  });
}

bool RemoteOps::try_post_at_once(int target, const Relay& relay) {
  const std::scoped_lock lock(mutex_);
  bool has_left = false;
  guarded({}, [&] {
    if (origin_side_.have_puts_landed(origin_side_.last_sequence(), target)) {
      has_left = origin_side_.try_post(target, relay);
    } else {
      origin_side_.ask_for_prompt_acks();
    }
  });
  return has_left;
}

std::uint64_t RemoteOps::last_sequence() {
  const std::scoped_lock lock(mutex_);
  return origin_side_.last_sequence();
}

bool RemoteOps::have_puts_landed(std::uint64_t up_to_sequence, int ignored_target) {
  const std::scoped_lock lock(mutex_);
  return origin_side_.have_puts_landed(up_to_sequence, ignored_target);
}

std::size_t RemoteOps::recommended_payload_bytes(int target, std::size_t header_bytes) {
  const std::scoped_lock lock(mutex_);
  const double bytes = origin_side_.free_share(target, Opcode::active_message) *
                       static_cast<double>(Envelope::room_bytes(header_bytes));
  return std::max(static_cast<std::size_t>(bytes), least_recommended_bytes);
}

// Segments

SegmentKey RemoteOps::attach(std::span<std::byte> memory) {
  const std::scoped_lock lock(mutex_);
  return segments_.attach(memory);
}

// A handler that detaches its own payload's segment must not wait for itself.
std::function<bool()> RemoteOps::detach(std::uint64_t serial) {
  const std::scoped_lock lock(mutex_);
  const Segments::Lease lease = segments_.detach(serial);
  if (Callbacks::is_running_here() && handlers_lease_ == lease) handlers_lease_.reset();
  return [this, watched = std::weak_ptr(lease)] {
    const std::scoped_lock later(mutex_);
    return watched.expired();
  };
}

// Handlers. Their captures are destroyed outside the lock, since a destructor may call copse.

void RemoteOps::set_handler(int number, Handler handler) {
  auto entry = handler ? std::make_shared<const Handler>(std::move(handler)) : nullptr;
  decltype(handlers_)::node_type old;
  const std::scoped_lock lock(mutex_);
  old = handlers_.extract(number);
  if (entry) handlers_.emplace(number, std::move(entry));
}

void RemoteOps::forget_handlers() {
  decltype(handlers_) old;
  const std::scoped_lock lock(mutex_);
  handlers_.swap(old);
}

// Handlers that run one after another share a message for their acks.
void RemoteOps::handle_oldest() noexcept {
  std::unique_lock taking(mutex_);
  IncomingOp op = std::move(unhandled_.front());
  unhandled_.pop_front();
  try {
    call_handler(op, std::move(taking));
  } catch (...) {
    op.error = Error::current();
  }
  const std::scoped_lock lock(mutex_);
  handlers_lease_.reset();
  guarded({}, [&] {
    target_side_.acknowledge(op);
    unhandled_.empty() ? target_side_.send_due_acks() : endpoint_.post_event();
  });
}

// Releases the lock before the handler runs.
void RemoteOps::call_handler(const IncomingOp& op, std::unique_lock<SpinLock> lock) {
  const WireHeader wire = op.envelope.wire_header();
  ActiveMessage message{wire.author, op.envelope.header(), op.payload(), wire.payload_bytes};
  const auto found = handlers_.find(wire.number);
  if (found == handlers_.end())
    fail(Fault::handler, "rank {} has no handler {}", world_rank_, wire.number);
  if (op.envelope.has_place()) {
    const Layout place = op.envelope.place();
    handlers_lease_ = segments_.lease(wire.address, place);
    message.payload = place.is_contiguous()
                          ? handlers_lease_->subspan(place.offset_bytes(), place.bytes())
                          : std::span<std::byte>();
  }
  const std::shared_ptr<const Handler> handler = found->second;
  lock.unlock();
  try {
    (*handler)(message);
  } catch (...) {
    throw thrown_by(fmt::format("handler {} of rank {}", wire.number, world_rank_));
  }
}

}  // namespace copse::api
