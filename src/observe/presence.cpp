#include "observe/presence.hpp"

#include <utility>

#include "profile/report.hpp"

namespace copse::observe {

std::vector<Sighting> Roster::halts() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Sighting> halts;
  for (const Presence* presence : present_) {
    if (presence->steps() % 2 == 0 && !presence->awaited_) continue;
    Sighting sighting = presence->sighting();
    if (sighting.stay.state != Stay::State::over) halts.push_back(std::move(sighting));
  }
  return halts;
}

std::optional<Sighting> Roster::latest() const {
  if (const std::vector<Sighting> all = halts(); !all.empty()) return all.front();
  const std::scoped_lock lock(mutex_);
  const Presence* const presence = latest_.load(std::memory_order_relaxed);
  return presence != nullptr ? presence->sighting() : departed_latest_;
}

Stay Roster::last_on(std::uint64_t context) const {
  const std::scoped_lock lock(mutex_);
  for (const Departure& departure : departures_) {
    if (departure.context == context) return departure.last;
  }
  for (const Presence* presence : present_) {
    if (presence->context_ == context) return presence->last();
  }
  return {};
}

Presence::Presence(Roster& roster) : roster_(roster) {
  const std::scoped_lock lock(roster_.mutex_);
  position_ = roster_.present_.size();
  serial_ = ++roster_.serials_;
  roster_.present_.push_back(this);
}

Presence::Presence(const Presence& parent, std::uint64_t call_number) : Presence(parent.roster_) {
  if (parent.context_) identify(parent.team_, mix(~*parent.context_, call_number));
  rename(parent.name());
}

Presence::~Presence() {
  const std::scoped_lock lock(roster_.mutex_);
  (roster_.present_[position_] = roster_.present_.back())->position_ = position_;
  roster_.present_.pop_back();
  Stay stay = last();
  stay.state = Stay::State::over;
  roster_.departures_[roster_.departure_count_++ % roster_.departures_.size()] = {context_, stay};
  if (roster_.latest_.load(std::memory_order_relaxed) != this) return;
  roster_.latest_.store(nullptr, std::memory_order_relaxed);
  roster_.departed_latest_ = {.context = context_, .given_name = std::move(name_), .stay = stay};
}

Stay Presence::last() const {
  const std::uint64_t steps = steps_.load(std::memory_order_acquire);
  return {(steps + 1) / 2, deed_.load(std::memory_order_relaxed),
          site_.load(std::memory_order_relaxed),
          steps % 2 == 1 ? Stay::State::inside : Stay::State::over};
}

void Presence::await(Stay stay) {
  stay.state = Stay::State::awaited;
  const std::scoped_lock lock(roster_.mutex_);
  ++waits_;
  if (!awaited_ || awaited_->number < stay.number) awaited_ = stay;
}

void Presence::end_waiting() {
  const std::scoped_lock lock(roster_.mutex_);
  awaited_.reset();
}

void Presence::identify(std::shared_ptr<const coll::Team> team, std::uint64_t context) {
  const std::scoped_lock lock(roster_.mutex_);
  team_ = std::move(team);
  context_ = context;
}

void Presence::rename(std::string name) {
  const std::scoped_lock lock(roster_.mutex_);
  name_ = std::move(name);
}

std::string Presence::name() const {
  const std::scoped_lock lock(roster_.mutex_);
  return Sighting{.context = context_, .given_name = name_}.communicator();
}

Sighting Presence::sighting() const {
  const Stay stay = last();
  return {serial_,
          team_,
          context_,
          name_,
          stay.state == Stay::State::over ? awaited_.value_or(stay) : stay,
          waits_};
}

std::string Sighting::communicator() const {
  if (!given_name.empty()) return given_name;
  return context ? fmt::format("#{:08x}", *context >> 32) : profile::other_communicators;
}

}  // namespace copse::observe
