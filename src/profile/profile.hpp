#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/pinned.hpp"
#include "copse/op.hpp"
#include "profile/report.hpp"

namespace copse::profile {

// What a call is counted under. The strings outlive the profile.
struct Label {
  Op op{};
  std::string_view algorithm{};
  std::string_view declined{};  // the algorithm that would have run, but for `reason`
  std::string_view reason{};
  Form form = Form::blocking;

  bool operator==(const Label&) const = default;
};

class Ledger;

// The blocks of one process. Thread-safe.
class Profile : Pinned {
 public:
  Report report() const;

  // Communicators beyond this many are counted together, so that memory stays bounded.
  static constexpr std::size_t max_named_communicators = 100;
  static constexpr std::string_view other_communicators = "others";

 private:
  friend Ledger;

  mutable std::mutex mutex_;  // taken before any ledger's
  std::unordered_set<const Ledger*> open_;
  Report closed_{.ranks = 1, .communicators = {}};
  std::size_t named_ = 0;
};

// The blocks of one communicator. They pass to the profile when it ends. Thread-safe.
class Ledger : Pinned {
 public:
  // Ranks' ledgers with the same name are merged in the job's report.
  Ledger(Profile& profile, std::string name);
  ~Ledger();

  void record(const Label& label, std::size_t bytes, int participants, Clock::duration time);

 private:
  friend Profile;
  void add_to(Report& report) const;

  Profile& profile_;
  std::string name_;
  mutable std::mutex mutex_;
  std::vector<std::pair<Label, Block>> blocks_;  // a handful, so searched in order
};

}  // namespace copse::profile
