#include "observe/inquiry.hpp"

#include <algorithm>
#include <utility>

#include "profile/words.hpp"

namespace copse::observe {
namespace {

constexpr int most_asked_again = 256;

}  // namespace

Inquiry::Inquiry(WatchdogMessages& messages, const WatchdogMessage& question,
                 std::span<const int> ranks)
    : messages_(messages), question_(question) {
  question_.query = messages.number_query();
  for (const int rank : ranks) {
    if (rank == messages.rank()) continue;
    answers_[rank];
    messages.send(question_, messages.usual_way(rank), rank);
  }
}

bool Inquiry::take(const WatchdogMessage& answer) {
  if (answer.query != question_.query) return false;
  answers_[answer.from] = answer;
  return true;
}

bool Inquiry::is_over() {
  const Time now = Clock::now();
  const auto has_answered = [](const auto& entry) { return entry.second.has_value(); };
  if (std::ranges::all_of(answers_, has_answered) || now >= began_ + timeout) return true;
  if (now < began_ + timeout / 2 || std::exchange(has_asked_again_, true)) return false;
  // The rank that should have passed the question on may be the only one that is dead.
  for (int asked = 0; const auto& [rank, answer] : answers_) {
    if (!answer && asked++ < most_asked_again) messages_.send(question_, rank, rank);
  }
  return false;
}

std::string Inquiry::describe_silence(const std::vector<int>& ranks) const {
  if (ranks.empty()) return {};
  return fmt::format("\n  no answer: {}: {}stopped, dead or cut off",
                     profile::describe_ranks(ranks),
                     messages_.reach_any_rank() ? "" : "in no collective of copse's, or else ");
}

}  // namespace copse::observe
