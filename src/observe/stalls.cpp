#include "observe/stalls.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/machine.hpp"
#include "base/units.hpp"
#include "profile/words.hpp"

namespace copse::observe {
namespace {

// For answers. A rank may have to read much debug information first.
constexpr Seconds patience(8);
constexpr int most_asked_again = 256;

Standing standing_of(const CallRecord& last, const WatchdogMessage& question) {
  if (last.number < question.call_number) return Standing::missing;
  if (last.number > question.call_number) return Standing::gone_on;
  if (last.call_kind != question.call_kind) return Standing::in_other_call;
  return last.state == CallRecord::State::inside ? Standing::arrived : Standing::gone_on;
}

// Empty if there is nothing to tell: a wait may also be for requests that are no collectives.
std::string describe_others(const std::map<int, std::optional<WatchdogMessage>>& answers,
                            const Snapshot& own, bool reaches_any_rank) {
  std::map<Standing, std::vector<Statement>> by_standing;
  std::vector<int> silent;
  for (const auto& [rank, answer] : answers) {
    if (answer) {
      by_standing[answer->standing].push_back({rank, answer->doing.text(), answer->host.text()});
    } else {
      silent.push_back(rank);
    }
  }
  std::string text = list_by_words("not arrived: ", by_standing[Standing::missing]) +
                     list_by_words("in another call: ", by_standing[Standing::in_other_call]);
  if (!silent.empty()) {
    text += fmt::format("\n  no answer: {}: {}stopped, dead or cut off",
                        profile::describe_ranks(silent),
                        reaches_any_rank ? "" : "in no collective of copse's, or else ");
  }
  if (!text.empty() || own.call_record.state == CallRecord::State::awaited) return text;
  return list_by_words("gone on: ", by_standing[Standing::gone_on]) +
         "\n  No rank is missing. Either the call is slow, or the ranks disagree about it, which "
         "COPSE_CHECK=1 would show";
}

}  // namespace

// About one rank is expected in each of the first two turns, and twice as many in each further one,
// whichever ranks are stuck.
void Stalls::postpone(Watch& watch, Time from) const {
  const std::uint64_t lot =
      mix(watch.snapshot.call_record.number, notes_.rank()) % watch.snapshot.group->size();
  watch.due = from + limit_ + turn_ * std::bit_width(lot);
}

void Stalls::update_watches(Time now) {
  std::map<CallKey, Watch> current;
  for (Snapshot& halt : trackers_.halts()) {
    if (!halt.group || halt.group->size() == 1) continue;
    const CallKey call{halt.serial, halt.call_record.number};
    const auto known = watches_.find(call);
    // A program whose waits keep returning is not stuck, though each may include the same call.
    const bool is_same = known != watches_.end() && known->second.snapshot.waits == halt.waits;
    Watch& watch = current[call] = is_same ? known->second : Watch{.since = now};
    watch.snapshot = std::move(halt);
    if (is_same) continue;
    postpone(watch, now);
    if (inquiry_ && inquiry_->call == call) inquiry_.reset();
  }
  watches_ = std::move(current);
  if (inquiry_ && !watches_.contains(inquiry_->call)) inquiry_.reset();
}

std::optional<std::string> Stalls::look() {
  const Time now = Clock::now();
  update_watches(now);
  if (inquiry_) return conclude(*inquiry_, now);
  const auto overdue = std::ranges::find_if(watches_, [&](const auto& entry) {
    return !entry.second.is_told && entry.second.due <= now;
  });
  if (overdue != watches_.end()) ask(overdue->first, overdue->second, now);
  return {};
}

void Stalls::ask(const CallKey& call, const Watch& watch, Time now) {
  const Snapshot& own = watch.snapshot;
  Inquiry& inquiry = inquiry_.emplace(Inquiry{call,
                                              {.inquiry = ++inquiries_,
                                               .context = own.context.value_or(0),
                                               .call_number = own.call_record.number,
                                               .call_kind = own.call_record.call_kind},
                                              now});
  for (const int member : own.group->members()) {
    if (member == notes_.rank()) continue;
    inquiry.answers[member];
    notes_.send(inquiry.question, notes_.usual_way(member), member);
  }
}

std::optional<std::string> Stalls::conclude(Inquiry& inquiry, Time now) {
  const auto has_answered = [](const auto& entry) { return entry.second.has_value(); };
  if (!std::ranges::all_of(inquiry.answers, has_answered) && now < inquiry.began + patience) {
    if (now < inquiry.began + patience / 2 || std::exchange(inquiry.has_asked_again, true))
      return {};
    // The rank that should have passed the question on may be the only one that is dead.
    int asked = 0;
    for (const auto& [rank, answer] : inquiry.answers) {
      if (!answer && asked++ < most_asked_again) notes_.send(inquiry.question, rank, rank);
    }
    return {};
  }
  Watch& watch = watches_.at(inquiry.call);
  const Snapshot& own = watch.snapshot;
  const bool is_wait = own.call_record.state == CallRecord::State::awaited;
  const std::string others = describe_others(inquiry.answers, own, notes_.reach_any_rank());
  inquiry_.reset();
  postpone(watch, now);
  if (others.empty()) return {};
  watch.is_told = true;
  return fmt::format("stall: rank {} has {} {} for {}. It is call {} on these {} ranks{}",
                     notes_.rank(), is_wait ? "waited for" : "been in", describe(own),
                     format_seconds((now - watch.since).count()), own.call_record.number,
                     own.group->size(), others);
}

// A later call is stuck only because an earlier one is. Of two ranks that ask about the same call
// at once, the lower goes on.
bool Stalls::yields_to(const WatchdogMessage& question) {
  for (auto& [call, watch] : watches_) {
    if (watch.snapshot.context != question.context) continue;
    const bool is_asking = inquiry_ && inquiry_->call == call;
    const bool comes_first =
        std::pair(call.second, notes_.rank()) < std::pair(question.call_number, question.from);
    if ((watch.is_told && call.second <= question.call_number) || (is_asking && comes_first))
      return false;
    if (call.second < question.call_number) continue;
    if (is_asking) inquiry_.reset();
    postpone(watch, Clock::now() + patience);
  }
  return true;
}

std::string Stalls::own_doing() const {
  const std::optional<Snapshot> latest = trackers_.latest();
  const char* const place = trackers_.is_finishing() ? "in MPI_Finalize" : "in no collective";
  if (!latest) return fmt::format("{}, and there has been none before", place);
  if (latest->call_record.state == CallRecord::State::over)
    return fmt::format("{}, after {}", place, describe(*latest));
  return (latest->call_record.state == CallRecord::State::inside ? "in " : "waiting for ") +
         describe(*latest);
}

void Stalls::answer(const WatchdogMessage& question) {
  WatchdogMessage answer{.kind = WatchdogMessage::Kind::answer, .inquiry = question.inquiry};
  answer.standing = yields_to(question) ? standing_of(trackers_.last_on(question.context), question)
                                        : Standing::will_tell;
  if (answer.standing != Standing::arrived && answer.standing != Standing::will_tell) {
    answer.host = decltype(answer.host)(host_name());
    answer.doing = decltype(answer.doing)(own_doing());
  }
  notes_.send(answer, question.via, question.from);
}

void Stalls::hear(const WatchdogMessage& answer) {
  if (!inquiry_ || answer.inquiry != inquiry_->question.inquiry) return;
  inquiry_->answers[answer.from] = answer;
  if (answer.standing != Standing::will_tell) return;
  postpone(watches_.at(inquiry_->call), Clock::now() + patience);
  inquiry_.reset();
}

}  // namespace copse::observe
