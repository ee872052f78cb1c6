#include "api/timeouts.hpp"

#include <algorithm>

#include "api/comm.hpp"
#include "base/log.hpp"
#include "base/units.hpp"
#include "observe/inquiry.hpp"
#include "observe/phrases.hpp"
#include "profile/words.hpp"

namespace copse::api {
namespace {

constexpr std::chrono::milliseconds time_between_looks(10);
// All ranks may be overdue at once, and one that asks the others is enough. They answer in a
// second.
constexpr Seconds turn_to_ask(0.5);

}  // namespace

Timeouts::Watch::Watch(Comm& comm, const observe::CallRecord& call, Seconds timeout)
    : timeouts_(comm.instance().timeouts()) {
  const std::scoped_lock lock(timeouts_.mutex_);
  if (timeouts_.watched_.empty()) timeouts_.next_look_.store({}, std::memory_order_relaxed);
  entry_ = timeouts_.watched_.insert(timeouts_.watched_.end(), {&comm, call, timeout});
}

Timeouts::Watch::~Watch() {
  const std::scoped_lock lock(timeouts_.mutex_);
  timeouts_.watched_.erase(entry_);
  if (timeouts_.watched_.empty())
    timeouts_.next_look_.store(Clock::time_point::max(), std::memory_order_relaxed);
}

void Timeouts::enforce() noexcept try {
  const Clock::time_point next_look = next_look_.load(std::memory_order_relaxed);
  if (next_look == Clock::time_point::max()) return;
  if (const Clock::time_point now = Clock::now(); now >= next_look) revoke_overdue(now);
} catch (...) {
  notice(Error::current().what());
}

void Timeouts::revoke_overdue(Clock::time_point now) {
  std::unique_lock lock(mutex_);
  if (watched_.empty()) return;
  next_look_.store(now + time_between_looks, std::memory_order_relaxed);
  for (Watched& watched : watched_) {
    const Clock::time_point since = watched.first_seen.value_or(now);
    watched.first_seen = since;
    const coll::Group& group = watched.comm->group();
    const auto due = observe::staggered(since + watched.timeout, turn_to_ask,
                                        mix(watched.call.number, group.rank()), group.size());
    if (now < due || std::exchange(watched.has_expired, true)) continue;
    const Comm::Pointer comm = std::static_pointer_cast<Comm>(watched.comm->shared_from_this());
    const observe::CallRecord call = watched.call;
    const Seconds timeout = watched.timeout;
    lock.unlock();
    return comm->dispatcher().revoke_all(
        {Fault::timeout, fmt::format("timed out after {} in {}", format_seconds(timeout.count()),
                                     describe_delay(*comm, call))});
  }
}

std::string describe_delay(Comm& comm, const observe::CallRecord& call) {
  const std::string absent = comm.runtime().observer().call_roll(
      comm.group().members(), comm.context(), call, [&] { return comm.dispatcher().is_revoked(); });
  return fmt::format("{} on {}{}", observe::describe(call.kind, &comm.group()),
                     profile::printable(comm.log().tracker().name()), absent);
}

}  // namespace copse::api
