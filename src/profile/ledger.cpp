#include "profile/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "profile/report.hpp"
#include "profile/sites.hpp"

namespace copse::profile {
namespace {

std::mutex current_mutex;
const Profile* current_profile = nullptr;

double in_seconds(const Counter& nanoseconds) {
  return static_cast<double>(nanoseconds.value()) / 1e9;
}

Key key_of(const Label& label) {
  return {name(label.op, label.form), std::string(label.algorithm),
          label.declined.empty() ? std::string(label.reason)
                                 : fmt::format("not {}: {}", label.declined, label.reason)};
}

}  // namespace

std::optional<Report> current() {
  const std::scoped_lock lock(current_mutex);
  if (current_profile == nullptr) return {};
  Report report = current_profile->report();
  finish(report);
  return report;
}

Profile::~Profile() {
  const std::scoped_lock lock(current_mutex);
  if (current_profile == this) current_profile = nullptr;
}

void Profile::make_current() {
  const std::scoped_lock lock(current_mutex);
  current_profile = this;
}

void Profile::pause(bool is_paused) {
  const std::scoped_lock lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (!is_paused_.exchange(is_paused, std::memory_order_relaxed))
    time_before_pause_ += now - resumed_;
  resumed_ = now;
}

// The caller holds the profile's mutex and the ledger's.
void Profile::add_entries(Sums& sums, const Ledger& ledger) const {
  for (const auto& [entry_key, entry] : ledger.entries_) {
    if (entry.calls.value() == 0 && entry.nanoseconds.value() == 0) continue;
    add(sums[entry_key], {.calls = entry.calls.value(),
                          .bytes = entry.bytes.value(),
                          .participants = entry.participants.value(),
                          .seconds = in_seconds(entry.nanoseconds),
                          .compared_calls = entry.compared_calls.value(),
                          .compared_seconds = in_seconds(entry.compared_nanoseconds),
                          .wait_seconds = in_seconds(entry.wait_nanoseconds),
                          .last_rank = rank_,
                          .last_delay_seconds = in_seconds(entry.delay_nanoseconds),
                          .last_calls = entry.last_calls.value()});
  }
}

Report Profile::report() const {
  Rank own{rank_, host_name()};
  own.queued_share = std::clamp(
      (queued_seconds() - queued_seconds_before_) / Seconds(Clock::now() - began_).count(), 0.0,
      1.0);
  std::map<std::string, Sums> all;
  {
    const std::scoped_lock lock(mutex_);
    const Clock::duration since = is_paused() ? Clock::duration() : Clock::now() - resumed_;
    own.run_seconds = std::chrono::duration<double>(time_before_pause_ + since).count();
    all = closed_;
    for (const Ledger* ledger : open_) {
      const auto held = ledger->lock();
      add_entries(all[ledger->name_], *ledger);
    }
  }
  Report report{.ranks = ranks_, .network = network_, .unseen = unseen_};
  std::map<const void*, Site> sites;
  for (const auto& [communicator, sums] : all) {
    for (const auto& [entry_key, block] : sums) {
      const auto [site, is_new] = sites.try_emplace(entry_key.site);
      if (is_new) site->second = locate(entry_key.site);
      Key key = key_of(entry_key.label);
      add(report.sites[{.op = key.op, .site = site->second}], block);
      add(report.operations[key], block);
      key.communicator = communicator;
      key.size_class = entry_key.size_class;
      add(report.blocks[key], block);
      Times& times = own.ops[key.op];
      times.seconds += block.seconds;
      times.wait_seconds += block.wait_seconds;
      times.delay_seconds += block.last_delay_seconds;
    }
  }
  for (Table* const table : {&report.operations, &report.blocks, &report.sites}) {
    for (auto& [key, block] : *table) {
      block.ranks = 1;
      block.min_seconds = block.max_seconds = block.seconds;
    }
  }
  report.by_rank.push_back(std::move(own));
  return report;
}

Ledger::Ledger(Profile& profile, std::string name) : profile_(profile), name_(std::move(name)) {
  const std::scoped_lock lock(profile_.mutex_);
  profile_.open_.insert(this);
}

Ledger::~Ledger() {
  const std::scoped_lock lock(profile_.mutex_, mutex_);
  profile_.open_.erase(this);
  if (entries_.empty()) return;
  const std::size_t room = (name_.starts_with('#') ? 1 : 2) * Profile::most_freed_communicators;
  const bool has_room = profile_.closed_.size() < room || profile_.closed_.contains(name_);
  profile_.add_entries(profile_.closed_[has_room ? name_ : other_communicators], *this);
}

void Ledger::rename(std::string name) {
  const std::scoped_lock lock(mutex_);
  name_ = std::move(name);
}

Entry& Ledger::find(const EntryKey& entry_key) {
  const std::scoped_lock lock(mutex_);
  const auto [found, is_new] = entries_.try_emplace(entry_key);
  if (is_new) found->second.entry_key = entry_key;
  return found->second;
}

void Ledger::record(const Label& label, const void* site, std::size_t bytes, int ranks,
                    Clock::duration time) {
  Entry& entry = find({label, site, size_class(bytes)});
  const std::scoped_lock lock(mutex_);
  entry.count(1, bytes, ranks, time);
}

}  // namespace copse::profile
