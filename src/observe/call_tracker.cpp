#include "observe/call_tracker.hpp"

#include <utility>

#include "profile/report.hpp"

namespace copse::observe {

std::vector<Snapshot> CallTrackers::halts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Snapshot> halts;
  for (const CallTracker* tracker : present_) {
    if (tracker->steps() % 2 == 0 && !tracker->awaited_) continue;
    Snapshot snapshot = tracker->snapshot();
    if (snapshot.call_record.state != CallRecord::State::over) halts.push_back(std::move(snapshot));
  }
  return halts;
}

std::optional<Snapshot> CallTrackers::latest() const {
  if (const std::vector<Snapshot> all = halts(); !all.empty()) return all.front();
  const std::scoped_lock lock(mutex_);
  const CallTracker* const tracker = latest_.load(std::memory_order_relaxed);
  return tracker != nullptr ? tracker->snapshot() : departed_latest_;
}

CallRecord CallTrackers::last_on(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  for (const Departure& departure : departures_) {
    if (departure.context == context) return departure.last;
  }
  for (const CallTracker* tracker : present_) {
    if (tracker->context_ == context) return tracker->last();
  }
  return {};
}

CallTracker::CallTracker(CallTrackers& trackers) : trackers_(trackers) {
  const std::scoped_lock lock(trackers_.mutex_);
  position_ = trackers_.present_.size();
  serial_ = ++trackers_.serials_;
  trackers_.present_.push_back(this);
}

CallTracker::CallTracker(const CallTracker& parent, std::uint64_t call_number)
    : CallTracker(parent.trackers_) {
  if (parent.context_) identify(parent.group_, mix(~*parent.context_, call_number));
  rename(parent.name());
}

CallTracker::~CallTracker() {
  const std::scoped_lock lock(trackers_.mutex_);
  (trackers_.present_[position_] = trackers_.present_.back())->position_ = position_;
  trackers_.present_.pop_back();
  CallRecord call_record = last();
  call_record.state = CallRecord::State::over;
  trackers_.departures_[trackers_.departure_count_++ % trackers_.departures_.size()] = {
      context_, call_record};
  if (trackers_.latest_.load(std::memory_order_relaxed) != this) return;
  trackers_.latest_.store(nullptr, std::memory_order_relaxed);
  trackers_.departed_latest_ = {
      .context = context_, .given_name = std::move(name_), .call_record = call_record};
}

CallRecord CallTracker::last() const {
  const std::uint64_t steps = steps_.load(std::memory_order_acquire);
  return {(steps + 1) / 2, call_kind_.load(std::memory_order_relaxed),
          site_.load(std::memory_order_relaxed),
          steps % 2 == 1 ? CallRecord::State::inside : CallRecord::State::over};
}

void CallTracker::await(CallRecord call_record) {
  call_record.state = CallRecord::State::awaited;
  const std::scoped_lock lock(trackers_.mutex_);
  ++waits_;
  if (!awaited_ || awaited_->number < call_record.number) awaited_ = call_record;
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
  const CallRecord call_record = last();
  return {
      serial_,
      group_,
      context_,
      name_,
      call_record.state == CallRecord::State::over ? awaited_.value_or(call_record) : call_record,
      waits_};
}

std::string Snapshot::communicator() const {
  if (!given_name.empty()) return given_name;
  return context ? fmt::format("#{:08x}", *context >> 32) : profile::other_communicators;
}

}  // namespace copse::observe
