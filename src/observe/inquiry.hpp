#pragma once

#include <bit>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "observe/watchdog_messages.hpp"

namespace copse::observe {

// One question of a watchdog's to several ranks, and their answers.
class Inquiry {
 public:
  using Time = std::chrono::time_point<Clock, Seconds>;
  using Answers = std::map<int, std::optional<WatchdogMessage>>;

  // A rank may have to read much debug information before it answers.
  static constexpr Seconds timeout{8};

  // Asks all of `ranks` but this one.
  Inquiry(WatchdogMessages& messages, const WatchdogMessage& question, std::span<const int> ranks);

  // False for the answer to another question.
  bool take(const WatchdogMessage& answer);
  // Whether all ranks have answered, or have had their time. Meanwhile it asks silent ones again.
  bool is_over();

  const Answers& answers() const { return answers_; }
  // A line about `ranks`, which have not answered. Empty if there is none.
  std::string describe_silence(const std::vector<int>& ranks) const;

 private:
  WatchdogMessages& messages_;
  WatchdogMessage question_;
  Time began_ = Clock::now();
  bool has_asked_again_ = false;
  Answers answers_;
};

// When a rank is to ask about a call that is overdue at `limit`. Many ranks may be stuck at once,
// so they take turns. About one of `ranks` is expected in each of the first two turns, and twice as
// many in each further one, whichever of them are stuck.
inline Inquiry::Time staggered(Inquiry::Time limit, Seconds turn, std::uint64_t draw, int ranks) {
  return limit + turn * std::bit_width(draw % ranks);
}

}  // namespace copse::observe
