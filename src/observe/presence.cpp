#include "observe/presence.hpp"

#include <algorithm>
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

// While ranks agree on a context, some have it and some do not. So without an exact match, a
// communicator with the same members stands for it, above all one that a thread is in.
Stay Roster::last_on(const Identity& identity) const {
  const std::scoped_lock lock(mutex_);
  for (const Departure& departure : departures_) {
    if (identity.context && departure.context == identity.context) return departure.last;
  }
  Stay likeliest;
  for (const Presence* presence : present_) {
    const Stay last = presence->last();
    const std::optional<std::uint64_t>& context = presence->context_;
    if (identity.context && context == identity.context) return last;
    if (presence->lineup() != identity.lineup || (context && identity.context)) continue;
    const bool may_be_meant =
        last.state == Stay::State::inside
            ? !context || last.number == presence->agreeing_call_
            : likeliest.number == 0 && !context && presence->elders() == identity.elders;
    if (may_be_meant) likeliest = last;
  }
  return likeliest;
}

Presence::Presence(Roster& roster, std::shared_ptr<const coll::Team> team,
                   std::optional<std::uint64_t> context)
    : roster_(roster), team_(std::move(team)), context_(context) {
  const std::scoped_lock lock(roster_.mutex_);
  position_ = roster_.present_.size();
  serial_ = ++roster_.serials_;
  roster_.present_.push_back(this);
}

Presence::Presence(const Presence& parent, std::uint64_t call_number)
    : Presence(
          parent.roster_, parent.context_ ? parent.team_ : nullptr,
          parent.context_ ? std::optional(mix(~*parent.context_, call_number)) : std::nullopt) {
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
  roster_.departed_latest_ = {
      .identity = {.context = context_}, .given_name = std::move(name_), .stay = stay};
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

void Presence::identify(std::shared_ptr<const coll::Team> team,
                        std::optional<std::uint64_t> context) {
  const std::scoped_lock lock(roster_.mutex_);
  team_ = std::move(team);
  context_ = context;
  agreeing_call_ = last().number;
}

void Presence::rename(std::string name) {
  const std::scoped_lock lock(roster_.mutex_);
  name_ = std::move(name);
}

std::string Presence::name() const {
  const std::scoped_lock lock(roster_.mutex_);
  return Sighting{.identity = {.context = context_}, .given_name = name_}.communicator();
}

std::size_t Presence::elders() const {
  return std::ranges::count_if(roster_.present_, [&](const Presence* other) {
    return !other->context_ && other->lineup() == lineup() && other->serial_ < serial_;
  });
}

Sighting Presence::sighting() const {
  const Stay stay = last();
  return {serial_,
          team_,
          {lineup(), context_, context_ ? 0 : elders()},
          name_,
          stay.state == Stay::State::over ? awaited_.value_or(stay) : stay,
          waits_};
}

std::string Sighting::communicator() const {
  if (!given_name.empty()) return given_name;
  return identity.context ? fmt::format("#{:08x}", *identity.context >> 32)
                          : profile::other_communicators;
}

}  // namespace copse::observe
