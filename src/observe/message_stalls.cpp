#include "observe/message_stalls.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "base/machine.hpp"
#include "base/units.hpp"
#include "observe/wait_graph.hpp"
#include "profile/words.hpp"

namespace copse::observe {
namespace {

constexpr std::size_t most_links = 6;

// A send that has met its receive may only be slow. `all` has each rank's waits.
WaitGraph::Node node_of(int rank, const std::vector<LongWaits>& all) {
  WaitGraph::Node node{.is_blocked = all[rank].is_blocked};
  for (const Envelope& envelope : all[rank].envelopes()) {
    node.awaited.push_back(std::max(envelope.peer, profile::any_rank));
    const auto is_met = [&](const Envelope& theirs) {
      return envelope.meets(rank, theirs) ||
             (theirs.peer == rank && theirs.meets(envelope.peer, envelope));
    };
    if (envelope.peer >= 0 && std::ranges::any_of(all[envelope.peer].envelopes(), is_met))
      node.is_blocked = false;
  }
  if (all[rank].needs_more) node.awaited.push_back(profile::any_rank);
  return node;
}

std::string describe_cycle(const std::vector<int>& cycle, bool is_certain) {
  if (cycle.empty()) return {};
  const std::size_t shown = std::min(cycle.size(), 2 * most_links);
  return fmt::format("\n  {}: rank {}{} -> rank {}", is_certain ? "deadlock" : "perhaps a deadlock",
                     fmt::join(std::span(cycle).first(shown), " -> rank "),
                     shown < cycle.size() ? fmt::format(" -> {} more", cycle.size() - shown) : "",
                     cycle.front());
}

// The ranks on the way to what holds the origin up, then those that do, and then the rest.
std::string describe_needed(const WaitGraph& graph, const Inquiry& inquiry, int origin) {
  const std::vector<int> ends = graph.ends();
  const std::vector<int> cycle = graph.cycle();
  const bool is_hopeless = graph.is_hopeless();
  const bool shows_cycle = !cycle.empty() && (ends.empty() || is_hopeless);
  std::vector<int> links = graph.needed();
  if (shows_cycle) {
    links = cycle.front() == origin ? std::vector<int>() : graph.way_to(cycle.front());
    links.insert(links.end(), cycle.begin(), cycle.end());
    std::erase(links, origin);
  } else if (!ends.empty()) {
    links = graph.way_to(ends.front());
  }
  links.resize(std::min(links.size(), most_links));

  std::set<int> rest(graph.needed().begin(), graph.needed().end());
  std::vector<int> silent;
  const auto statements_of = [&](std::span<const int> ranks) {
    std::vector<Statement> statements;
    for (const int rank : ranks) {
      rest.erase(rank);
      if (const std::optional<WatchdogMessage>& answer = inquiry.answers().at(rank)) {
        statements.push_back({rank, answer->activity.text(), answer->host.text()});
      } else {
        silent.push_back(rank);
      }
    }
    return statements;
  };
  std::string text;
  for (const int& rank : links) text += list_by_words("waiting too: ", statements_of({&rank, 1}));
  text += list_by_words("waited for: ", statements_of(ends));
  if (!rest.empty())
    text += "\n  waiting too: also " + profile::describe_ranks({rest.begin(), rest.end()});
  return text + inquiry.describe_silence(silent) +
         describe_cycle(cycle, is_hopeless && ends.empty());
}

}  // namespace

void MessageStalls::postpone(Watch& watch, Time from) const {
  watch.due = staggered(from + limit_, turn_, mix(watch.call.id.second, messages_.rank()),
                        messages_.ranks());
}

void MessageStalls::update_watches(Time now) {
  std::map<CallId, Watch> current;
  for (ThreadCall& call : activity_.other_calls()) {
    if (!call.is_watched) continue;
    auto known = watches_.extract(call.id);
    Watch& watch = current[call.id] = known ? std::move(known.mapped()) : Watch{.since = now};
    watch.call = std::move(call);
    if (!known) postpone(watch, now);
  }
  watches_ = std::move(current);
  if (!finishing_since_ && activity_.trackers.is_finishing()) finishing_since_ = now;
  if (!watches_.contains(asked_about_)) inquiry_.reset();
}

std::optional<MessageStalls::Stall> MessageStalls::poll() {
  const Time now = Clock::now();
  update_watches(now);
  if (inquiry_) {
    if (!inquiry_->is_over()) return {};
    std::optional<Stall> stall = conclude(*inquiry_, watches_.at(asked_about_), now);
    inquiry_.reset();
    return stall;
  }
  const auto overdue = std::ranges::find_if(watches_, [&](const auto& entry) {
    return !entry.second.is_hopeless && entry.second.due <= now;
  });
  if (overdue == watches_.end()) return {};
  std::vector<int> ranks(messages_.ranks());
  std::iota(ranks.begin(), ranks.end(), 0);
  asked_about_ = overdue->first;
  inquiry_.emplace(messages_, WatchdogMessage{WatchdogMessage::Kind::question_of_waits}, ranks);
  return {};
}

// Only what has lasted for half the limit counts, so all ranks' answers hold for one and the same
// moment. A rank in a collective is not blocked: that may be at work, and has its own report if
// not.
LongWaits MessageStalls::own_waits(Time now) const {
  LongWaits waits;
  bool has_unknown_peer = false;  // who may be in another job
  for (const auto& [id, watch] : watches_) {
    if (now - watch.since < limit_ / 2) continue;
    waits.needs_more |= watch.call.needs_more;
    for (const Envelope& envelope : watch.call.envelopes) {
      has_unknown_peer |= envelope.peer == Envelope::unknown_rank;
      if (waits.envelope_count < waits.room.size()) waits.room[waits.envelope_count++] = envelope;
    }
  }
  const bool has_finished = finishing_since_ && now - *finishing_since_ >= limit_ / 2;
  waits.is_blocked = has_finished || (waits.envelope_count > 0 && !waits.needs_more &&
                                      !has_unknown_peer && !activity_.threads->is_concurrent());
  return waits;
}

std::optional<MessageStalls::Stall> MessageStalls::conclude(const Inquiry& inquiry, Watch& watch,
                                                            Time now) const {
  const int origin = messages_.rank();
  std::vector<LongWaits> all(messages_.ranks());
  all[origin] = own_waits(now);
  for (const auto& [rank, answer] : inquiry.answers()) {
    if (answer) all[rank] = answer->waits;
  }
  std::vector<WaitGraph::Node> nodes(all.size());
  for (int rank = 0; rank < messages_.ranks(); ++rank) nodes[rank] = node_of(rank, all);
  const WaitGraph graph(std::move(nodes), origin);
  postpone(watch, now);
  watch.is_hopeless = graph.is_hopeless();
  if (std::exchange(watch.is_known, true) && !watch.is_hopeless) return {};
  return Stall{
      fmt::format("stall: rank {} has been in {} for {}{}", origin, activity_.describe(watch.call),
                  format_seconds((now - watch.since).count()),
                  describe_needed(graph, inquiry, origin)),
      watch.is_hopeless};
}

// Of two ranks that ask at once, the lower goes on. A rank that has found the job hopeless has said
// all.
void MessageStalls::on_question(const WatchdogMessage& question) {
  const Time now = Clock::now();
  update_watches(now);
  WatchdogMessage answer{.kind = WatchdogMessage::Kind::answer, .query = question.query};
  const auto is_hopeless = [](const auto& entry) { return entry.second.is_hopeless; };
  if ((inquiry_ && messages_.rank() < question.from) ||
      std::ranges::any_of(watches_, is_hopeless)) {
    answer.status = RankStatus::will_report;
    return messages_.send(answer, question.via, question.from);
  }
  inquiry_.reset();
  for (auto& [id, watch] : watches_) {
    watch.is_known |= now - watch.since >= limit_ / 2;
    postpone(watch, now + turn_);
  }
  answer.waits = own_waits(now);
  answer.host = decltype(answer.host)(host_name());
  answer.activity = decltype(answer.activity)(activity_.describe());
  messages_.send(answer, question.via, question.from);
}

void MessageStalls::on_answer(const WatchdogMessage& answer) {
  if (!inquiry_ || !inquiry_->take(answer) || answer.status != RankStatus::will_report) return;
  postpone(watches_.at(asked_about_), Clock::now() + Inquiry::timeout);
  inquiry_.reset();
}

}  // namespace copse::observe
