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

std::shared_ptr<ThreadLedger> Profile::add_thread() {
  auto ledger = std::make_shared<ThreadLedger>();
  const std::scoped_lock lock(mutex_);
  threads_.push_back(ledger);
  return ledger;
}

// The caller holds the profile's mutex and the ledger's.
void Profile::add_entries(Sums& sums, const Ledger& ledger) const {
  if (sums.origin.function == nullptr) sums.origin = ledger.origin_;
  for (const auto& [entry_key, entry] : ledger.entries_) {
    if (entry.calls.value() == 0 && entry.nanoseconds.value() == 0) continue;
    add(sums.blocks[entry_key], {.calls = entry.calls.value(),
                                 .bytes = entry.bytes.value(),
                                 .participants = entry.participants.value(),
                                 .seconds = entry.nanoseconds.seconds(),
                                 .compared_calls = entry.compared_calls.value(),
                                 .compared_seconds = entry.compared_nanoseconds.seconds(),
                                 .wait_seconds = entry.wait_nanoseconds.seconds(),
                                 .last_rank = rank_,
                                 .last_delay_seconds = entry.delay_nanoseconds.seconds(),
                                 .last_calls = entry.last_calls.value()});
  }
}

void Profile::add_communicator(Report& report, const std::string& name, const Sums& sums,
                               Locator& locator) {
  for (const auto& [entry_key, block] : sums.blocks) {
    Key key = key_of(entry_key.label);
    Key place = locator.key_of(entry_key.site);
    place.op = key.op;
    add(report.stacks[place], block);
    add(report.sites[{.op = key.op, .site = place.site}], block);
    add(report.operations[key], block);
    key.communicator = name;
    key.size_class = entry_key.size_class;
    add(report.blocks[key], block);
    Times& times = report.by_rank.front().ops[key.op];
    times.seconds += block.seconds;
    times.wait_seconds += block.wait_seconds;
    times.delay_seconds += block.last_delay_seconds;
  }
}

// Only the heaviest communicators get one, since each takes as much room as several rows.
void Profile::add_origins(Report& report, const std::map<std::string, Sums>& all,
                          Locator& locator) {
  constexpr std::size_t most_own_origins = 32;
  for (const auto& [key, block] : heaviest_first(by_communicator(report.blocks))) {
    const ThreadLedger::Call& call = all.at(key.communicator).origin;
    if (report.origins.size() == most_own_origins) return;
    if (call.function == nullptr || key.communicator == other_communicators) continue;
    Key& origin = report.origins[key.communicator] = locator.key_of(call.site);
    origin.op = op_of(call.function);
  }
}

Report Profile::report() const {
  Rank own{rank_, host_name()};
  own.queued_share = std::clamp(
      (queued_seconds() - queued_seconds_before_) / Seconds(Clock::now() - began_).count(), 0.0,
      1.0);
  std::map<std::string, Sums> all;
  std::vector<std::shared_ptr<const ThreadLedger>> threads;
  {
    const std::scoped_lock lock(mutex_);
    const Clock::duration since = is_paused() ? Clock::duration() : Clock::now() - resumed_;
    own.run_seconds = std::chrono::duration<double>(time_before_pause_ + since).count();
    all = closed_;
    threads = threads_;
    for (const Ledger* ledger : open_) {
      const auto held = ledger->lock();
      add_entries(all[ledger->name_], *ledger);
    }
  }
  Report report{
      .ranks = ranks_, .by_rank = {own}, .network = network_, .unseen = unseen_, .job = job_};
  Locator locator;
  for (const auto& [name, sums] : all) add_communicator(report, name, sums, locator);
  add_origins(report, all, locator);
  for (const auto& thread : threads) thread->add_to(report, locator);
  trim_own(report);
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

void Ledger::set_origin(const ThreadLedger::Call& origin) {
  const std::scoped_lock lock(mutex_);
  origin_ = origin;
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
