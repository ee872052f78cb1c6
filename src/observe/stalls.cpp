#include "observe/stalls.hpp"

#include <algorithm>
#include <utility>

#include "base/machine.hpp"
#include "base/units.hpp"

namespace copse::observe {
namespace {

RankStatus status_of(const CallRecord& last, const WatchdogMessage& question) {
  if (last.number < question.call_number) return RankStatus::missing;
  if (last.number > question.call_number) return RankStatus::gone_on;
  if (last.kind != question.call_kind) return RankStatus::in_other_call;
  return last.state == CallRecord::State::inside ? RankStatus::arrived : RankStatus::gone_on;
}

std::string list_ranks(const Inquiry& inquiry, RankStatus status, std::string_view prefix) {
  std::vector<Statement> statements;
  for (const auto& [rank, answer] : inquiry.answers()) {
    if (answer && answer->status == status)
      statements.push_back({rank, answer->activity.text(), answer->host.text()});
  }
  return list_by_words(prefix, statements);
}

}  // namespace

WatchdogMessage question_about(WatchdogMessage::Kind kind, std::uint64_t context,
                               const CallRecord& call) {
  return {.kind = kind, .context = context, .call_number = call.number, .call_kind = call.kind};
}

std::string describe_others(const Inquiry& inquiry, const CallRecord& call) {
  std::vector<int> silent;
  for (const auto& [rank, answer] : inquiry.answers()) {
    if (!answer) silent.push_back(rank);
  }
  std::string text = list_ranks(inquiry, RankStatus::missing, "not arrived: ") +
                     list_ranks(inquiry, RankStatus::in_other_call, "in another call: ") +
                     inquiry.describe_silence(silent);
  if (!text.empty() || call.state == CallRecord::State::awaited) return text;
  return list_ranks(inquiry, RankStatus::gone_on, "gone on: ") +
         "\n  No rank is missing. Either the call is slow, or the ranks disagree about it, which "
         "COPSE_CHECK=1 would show";
}

void Stalls::postpone(Watch& watch, Time from) const {
  watch.due = staggered(from + limit_, turn_, mix(watch.snapshot.call.number, messages_.rank()),
                        watch.snapshot.group->size());
}

void Stalls::update_watches(Time now) {
  std::map<CallKey, Watch> current;
  for (Snapshot& active : activity_.trackers.active_calls()) {
    if (!active.group || active.group->size() == 1) continue;
    const CallKey call{active.serial, active.call.number};
    const auto known = watches_.find(call);
    // A program whose waits keep returning is not stuck, though each may include the same call.
    const bool is_same = known != watches_.end() && known->second.snapshot.waits == active.waits;
    Watch& watch = current[call] = is_same ? known->second : Watch{.since = now};
    watch.snapshot = std::move(active);
    if (is_same) continue;
    postpone(watch, now);
    if (query_ && query_->call == call) query_.reset();
  }
  watches_ = std::move(current);
  if (query_ && !watches_.contains(query_->call)) query_.reset();
}

std::optional<std::string> Stalls::poll() {
  const Time now = Clock::now();
  update_watches(now);
  if (query_) return conclude(*query_, now);
  const auto overdue = std::ranges::find_if(watches_, [&](const auto& entry) {
    return !entry.second.is_reported && entry.second.due <= now;
  });
  if (overdue != watches_.end()) ask(overdue->first, overdue->second);
  return {};
}

void Stalls::ask(const CallKey& call, const Watch& watch) {
  const Snapshot& own = watch.snapshot;
  const WatchdogMessage question =
      question_about(WatchdogMessage::Kind::question, own.context.value_or(0), own.call);
  query_.emplace(Query{call, Inquiry(messages_, question, own.group->members())});
}

std::optional<std::string> Stalls::conclude(Query& query, Time now) {
  if (!query.inquiry.is_over()) return {};
  Watch& watch = watches_.at(query.call);
  const Snapshot& own = watch.snapshot;
  const bool is_wait = own.call.state == CallRecord::State::awaited;
  const std::string others = describe_others(query.inquiry, own.call);
  query_.reset();
  postpone(watch, now);
  if (others.empty()) return {};
  watch.is_reported = true;
  return fmt::format("stall: rank {} has {} {} for {}. It is call {} on these {} ranks{}",
                     messages_.rank(), is_wait ? "waited for" : "been in", describe(own),
                     format_seconds((now - watch.since).count()), own.call.number,
                     own.group->size(), others);
}

// A later call is stuck only because an earlier one is. Of two ranks that ask about the same call
// at once, the lower goes on.
bool Stalls::yields_to(const WatchdogMessage& question) {
  for (auto& [call, watch] : watches_) {
    if (watch.snapshot.context != question.context) continue;
    const bool is_asking = query_ && query_->call == call;
    const bool comes_first =
        std::pair(call.second, messages_.rank()) < std::pair(question.call_number, question.from);
    if ((watch.is_reported && call.second <= question.call_number) || (is_asking && comes_first))
      return false;
    if (call.second < question.call_number) continue;
    if (is_asking) query_.reset();
    postpone(watch, Clock::now() + Inquiry::timeout);
  }
  return true;
}

void Stalls::on_question(const WatchdogMessage& question) {
  WatchdogMessage answer{.kind = WatchdogMessage::Kind::answer, .query = question.query};
  answer.status = question.kind == WatchdogMessage::Kind::roll_call || yields_to(question)
                      ? status_of(activity_.trackers.last_on(question.context), question)
                      : RankStatus::will_report;
  if (answer.status != RankStatus::arrived && answer.status != RankStatus::will_report) {
    answer.host = decltype(answer.host)(host_name());
    answer.activity = decltype(answer.activity)(activity_.describe());
  }
  messages_.send(answer, question.via, question.from);
}

void Stalls::on_answer(const WatchdogMessage& answer) {
  if (!query_ || !query_->inquiry.take(answer) || answer.status != RankStatus::will_report) return;
  postpone(watches_.at(query_->call), Clock::now() + Inquiry::timeout);
  query_.reset();
}

}  // namespace copse::observe
