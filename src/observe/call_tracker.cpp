#include "observe/call_tracker.hpp"

#include <algorithm>
#include <utility>

#include "profile/report.hpp"

namespace copse::observe {

std::vector<Snapshot> CallTrackers::active_calls() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Snapshot> active;
  for (const CallTracker* tracker : live_) {
    if (tracker->steps() % 2 == 0 && !tracker->awaited_) continue;
    Snapshot snapshot = tracker->snapshot();
    if (snapshot.call.state != CallRecord::State::over) active.push_back(std::move(snapshot));
  }
  return active;
}

std::optional<Snapshot> CallTrackers::latest() const {
  if (const std::vector<Snapshot> all = active_calls(); !all.empty()) return all.front();
  const std::scoped_lock lock(mutex_);
  const CallTracker* const tracker = latest_.load(std::memory_order_relaxed);
  return tracker != nullptr ? tracker->snapshot() : freed_latest_;
}

CallRecord CallTrackers::last_on(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  for (const Freed& freed : freed_) {
    if (freed.context == context) return freed.last;
  }
  for (const CallTracker* tracker : live_) {
    if (tracker->context_ == context) return tracker->last();
  }
  return {};
}

std::string CallTrackers::name_of(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(live_, context, &CallTracker::context_);
  return Snapshot{.context = context, .given_name = found != live_.end() ? (*found)->name_ : ""}
      .communicator();
}

CallTracker::CallTracker(CallTrackers& trackers) : trackers_(trackers) {
  const std::scoped_lock lock(trackers_.mutex_);
  position_ = trackers_.live_.size();
  serial_ = ++trackers_.serials_;
  trackers_.live_.push_back(this);
}

CallTracker::CallTracker(const CallTracker& parent, std::uint64_t call_number)
    : CallTracker(parent.trackers_) {
  if (parent.context_) identify(parent.group_, mix(~*parent.context_, call_number));
  rename(parent.name());
}

CallTracker::~CallTracker() {
  const std::scoped_lock lock(trackers_.mutex_);
  (trackers_.live_[position_] = trackers_.live_.back())->position_ = position_;
  trackers_.live_.pop_back();
  CallRecord call = last();
  call.state = CallRecord::State::over;
  trackers_.freed_[trackers_.freed_count_++ % trackers_.freed_.size()] = {context_, call};
  if (trackers_.latest_.load(std::memory_order_relaxed) != this) return;
  trackers_.latest_.store(nullptr, std::memory_order_relaxed);
  trackers_.freed_latest_ = {.context = context_, .given_name = std::move(name_), .call = call};
}

CallRecord CallTracker::last() const {
  const std::uint64_t steps = steps_.load(std::memory_order_acquire);
  return {(steps + 1) / 2, kind_.load(std::memory_order_relaxed),
          site_.load(std::memory_order_relaxed),
          steps % 2 == 1 ? CallRecord::State::inside : CallRecord::State::over};
}

void CallTracker::await(CallRecord call) {
  call.state = CallRecord::State::awaited;
  const std::scoped_lock lock(trackers_.mutex_);
  ++waits_;
  if (!awaited_ || awaited_->number < call.number) awaited_ = call;
}

void CallTracker::end_waiting() {
  const std::scoped_lock lock(trackers_.mutex_);
  awaited_.reset();
}

void CallTracker::identify(std::shared_ptr<const coll::Group> group, std::uint64_t context) {
  const std::scoped_lock lock(trackers_.mutex_);
  group_ = std::move(group);
  context_ = context;
}

void CallTracker::rename(std::string name) {
  const std::scoped_lock lock(trackers_.mutex_);
  name_ = std::move(name);
}

std::string CallTracker::name() const {
  const std::scoped_lock lock(trackers_.mutex_);
  return Snapshot{.context = context_, .given_name = name_}.communicator();
}

Snapshot CallTracker::snapshot() const {
  const CallRecord call = last();
  return {serial_,
          group_,
          context_,
          name_,
          call.state == CallRecord::State::over ? awaited_.value_or(call) : call,
          waits_};
}

std::string Snapshot::communicator() const {
  if (!given_name.empty()) return given_name;
  return context ? fmt::format("#{:08x}", *context >> 32) : profile::other_communicators;
}

}  // namespace copse::observe
