// All that is noted about the calls of one communicator.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/quick_clock.hpp"
#include "observe/check.hpp"
#include "observe/lateness.hpp"
#include "observe/observer.hpp"

namespace copse::observe {

// What is known about a call once it has been looked at.
struct Account {
  profile::Label label;
  std::size_t bytes = 0;
  int ranks = 0;
  bool hears_all = false;  // see lateness.hpp
};

// For one thread at a time, as its communicator is. Without a setting that asks for more, it keeps
// only the presence.
class Logbook : Pinned {
 public:
  // Those two are null until they are known.
  Logbook(Observer& observer, const std::shared_ptr<const coll::Team>& team,
          std::optional<std::uint64_t> context);
  ~Logbook();

  // All members give the context in the same call.
  void identify(const std::shared_ptr<const coll::Team>& team,
                std::optional<std::uint64_t> context);
  void rename(std::string name);

  // After its last call. It waits for nobody.
  void close();

 private:
  friend class Visit;
  friend class Ticket;

  void trace(const Account& account, const void* site, Clock::time_point began,
             Clock::time_point ended, bool is_wait = false);

  Presence presence_;
  Observer& observer_;
  bool is_observed_;
  std::shared_ptr<profile::Ledger> ledger_;  // null without a profile
  std::unique_ptr<Lateness> lateness_;
  std::unique_ptr<Check> check_;
  std::optional<std::uint64_t> context_;
  std::shared_ptr<const coll::Team> team_;
};

// One call, from the moment that the program makes it until it returns.
class Visit : Pinned {
 public:
  [[gnu::always_inline]] Visit(Logbook& logbook, Deed deed, const void* site) : logbook_(logbook) {
    logbook.presence_.enter(deed, site);
    if (logbook.is_observed_) began_ = QuickClock::now();
  }

  // If so, it wants to be described, whoever runs the call.
  bool is_observed() const { return logbook_.is_observed_; }
  [[gnu::always_inline, gnu::flatten]] void describe(const Account& account) {
    account_.emplace(account);
  }

  // Before a valid call is run. It may wait for the other ranks, and may stop the job.
  bool is_checked() const { return logbook_.check_ != nullptr; }
  void check(const coll::Collective& call, std::string_view operator_name) const;

  [[gnu::always_inline]] void end(bool has_succeeded) {
    if (account_) record(*account_, has_succeeded);
    logbook_.presence_.leave(has_succeeded);
  }

 private:
  friend class Ticket;

  void record(const Account& account, bool has_succeeded) const noexcept;

  Logbook& logbook_;
  Clock::time_point began_;
  std::optional<Account> account_;
};

}  // namespace copse::observe
