#include "profile/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace copse::profile {
namespace {

// MPI's, in lower case.
std::string name_of(const Label& label) {
  return fmt::format("{}{}{}", label.form == Form::nonblocking ? "i" : "", name(label.op),
                     label.form == Form::persistent ? "_init" : "");
}

}  // namespace

Report Profile::report() const {
  const std::scoped_lock lock(mutex_);
  Report report = closed_;
  for (const Ledger* ledger : open_) ledger->add_to(report);
  return report;
}

Ledger::Ledger(Profile& profile, std::string name) : profile_(profile), name_(std::move(name)) {
  const std::scoped_lock lock(profile_.mutex_);
  if (++profile_.named_ > Profile::max_named_communicators) name_ = Profile::other_communicators;
  profile_.open_.insert(this);
}

Ledger::~Ledger() {
  const std::scoped_lock lock(profile_.mutex_);
  profile_.open_.erase(this);
  add_to(profile_.closed_);
}

void Ledger::record(const Label& label, std::size_t bytes, int participants, Clock::duration time) {
  const std::scoped_lock lock(mutex_);
  auto found = std::ranges::find(blocks_, label, &std::pair<Label, Block>::first);
  if (found == blocks_.end()) found = blocks_.insert(found, {label, {}});
  found->second += {.calls = 1,
                    .bytes = bytes,
                    .participants = static_cast<std::uint64_t>(participants),
                    .nanoseconds = static_cast<std::uint64_t>(time / std::chrono::nanoseconds(1))};
}

void Ledger::add_to(Report& report) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& [label, block] : blocks_) {
    const std::string reason = label.declined.empty()
                                   ? std::string(label.reason)
                                   : fmt::format("not {}: {}", label.declined, label.reason);
    report.communicators[name_][{name_of(label), std::string(label.algorithm), reason}] += block;
  }
}

}  // namespace copse::profile
