#include "api/remote/courier.hpp"

#include <algorithm>
#include <utility>

namespace copse::api {
namespace {

constexpr std::size_t least_recommended_bytes = 256;

}  // namespace

Courier::Courier(const Station& station, Callbacks& callbacks)
    : endpoint_(station.endpoint),
      world_rank_(station.world_rank),
      porter_(station.endpoint, station.context),
      segments_(station.world_rank, station.context),
      outbox_(porter_, station.job_rank, station.job_ranks),
      inlet_(porter_, outbox_, segments_, station.job_rank,
             [this, &callbacks](Parcel::Pointer parcel) {
               callbacks.add([this, parcel = std::move(parcel)] { handle(*parcel); });
             }) {}

// The caller holds the mutex. A step that breaks off may have sent half a parcel.
void Courier::guarded(const Outbox::Ends& ends, const auto& action) noexcept {
  try {
    action();
  } catch (...) {
    const Error cause = Error::current();
    ends.local.report(cause);
    ends.remote.report(cause);
    if (!endpoint_.has_failed()) endpoint_.abandon(cause);
    outbox_.close_all(cause);
  }
}

void Courier::handle_events() noexcept {
  const std::scoped_lock lock(mutex_);
  guarded({}, [&] { endpoint_.take_completions(callbacks_); });
  for (p2p::Callback& callback : callbacks_) guarded({}, std::exchange(callback, {}));
  callbacks_.clear();
  guarded({}, [&] {
    inlet_.take_envelopes();
    inlet_.send_receipts();
  });
}

// Sending

void Courier::dispatch(const Joint::Pointer& local, const Joint::Pointer& remote, auto action) {
  const std::scoped_lock lock(mutex_);
  const Outbox::Ends ends{Joint::Part(remote), Joint::Part(local)};
  guarded(ends, [&] { action(ends); });
}

void Courier::send(std::span<const Target> targets, Errand errand, int handler, const Input& header,
                   const Input& payload, const Joint::Pointer& local,
                   const Joint::Pointer& remote) {
  dispatch(local, remote, [&](const Outbox::Ends& ends) {
    for (const auto& [rank, segment, place] : targets) {
      const Cover cover{
          .errand = errand, .number = handler, .author = world_rank_, .address = segment};
      outbox_.send(rank, cover, place ? &*place : nullptr, header, payload, ends);
    }
  });
}

void Courier::multicast(std::vector<int> targets, const Relay& relay, const Input& data,
                        const Joint::Pointer& sent) {
  dispatch(sent, nullptr, [&](const Outbox::Ends& ends) {
    outbox_.multicast(std::move(targets), relay, data, ends);
  });
}

void Courier::post(int target, const Relay& relay, const Joint::Pointer& sent) {
  dispatch(sent, nullptr,
           [&](const Outbox::Ends& ends) { outbox_.send_through(target, {}, relay, {}, ends); });
}

std::uint64_t Courier::last_serial() {
  const std::scoped_lock lock(mutex_);
  return outbox_.last_serial();
}

bool Courier::have_puts_landed(std::uint64_t up_to_serial, int ignored_target) {
  const std::scoped_lock lock(mutex_);
  return outbox_.have_puts_landed(up_to_serial, ignored_target);
}

std::size_t Courier::recommended_payload_bytes(int target, std::size_t header_bytes) {
  const std::scoped_lock lock(mutex_);
  const double bytes = outbox_.free_share(target, Errand::call) *
                       static_cast<double>(Envelope::room_bytes(header_bytes));
  return std::max(static_cast<std::size_t>(bytes), least_recommended_bytes);
}

// Segments

SegmentKey Courier::attach(std::span<std::byte> memory) {
  const std::scoped_lock lock(mutex_);
  return segments_.attach(memory);
}

// A handler that detaches its own payload's segment must not wait for itself.
std::function<bool()> Courier::detach(std::uint64_t serial) {
  const std::scoped_lock lock(mutex_);
  const Segments::Lease lease = segments_.detach(serial);
  if (Callbacks::is_running_here() && handlers_lease_ == lease) handlers_lease_.reset();
  return [this, watched = std::weak_ptr(lease)] {
    const std::scoped_lock later(mutex_);
    return watched.expired();
  };
}

// Handlers. Their captures are destroyed outside the lock.

void Courier::set_handler(int number, Handler handler) {
  auto entry = handler ? std::make_shared<const Handler>(std::move(handler)) : nullptr;
  decltype(handlers_)::node_type old;
  const std::scoped_lock lock(mutex_);
  old = handlers_.extract(number);
  if (entry) handlers_.emplace(number, std::move(entry));
}

void Courier::forget_handlers() {
  decltype(handlers_) old;
  const std::scoped_lock lock(mutex_);
  handlers_.swap(old);
}

void Courier::handle(Parcel& parcel) noexcept {
  try {
    call_handler(parcel);
  } catch (...) {
    parcel.refusal = Error::current();
  }
  const std::scoped_lock lock(mutex_);
  handlers_lease_.reset();
  guarded({}, [&] { inlet_.answer(parcel); });
  endpoint_.post_event();
}

void Courier::call_handler(const Parcel& parcel) {
  const Cover cover = parcel.envelope.cover();
  ActiveMessage message{cover.author, parcel.envelope.header(), parcel.payload(),
                        cover.payload_bytes};
  std::shared_ptr<const Handler> handler;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto found = handlers_.find(cover.number); found != handlers_.end())
      handler = found->second;
    if (!handler) fail(Fault::handler, "rank {} has no handler {}", world_rank_, cover.number);
    if (parcel.envelope.has_place()) {
      const Layout place = parcel.envelope.place();
      handlers_lease_ = segments_.lease(cover.address, place);
      message.payload = place.is_contiguous()
                            ? handlers_lease_->subspan(place.offset_bytes(), place.bytes())
                            : std::span<std::byte>();
    }
  }
  try {
    (*handler)(message);
  } catch (...) {
    throw thrown_by(fmt::format("handler {} of rank {}", cover.number, world_rank_));
  }
}

}  // namespace copse::api
