#include "profile/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/units.hpp"
#include "copse/arithmetic.hpp"
#include "profile/report.hpp"
#include "profile/split.hpp"
#include "profile/words.hpp"

namespace copse::profile {
namespace {

// A share of the run below this is not worth a sentence.
constexpr double least_share = 0.05;
constexpr std::size_t most_of_a_kind = 3;

class Reader {
 public:
  explicit Reader(const Report& report) : report_(report) {
    if (!report.is_complete) tell_of_end();
    if (!report.unseen.empty()) {
      say("Some calls are missing, because {}. So the times allow no conclusion.", report.unseen);
      return;
    }
    if (rank_seconds_ <= 0 || (report.operations.empty() && report.stacks.empty())) return;
    if (!tell_of_late_ranks()) tell_of_spread_waiting();
    tell_of_other_classes();
    std::ranges::stable_sort(costs_, std::greater(), &Cost::seconds);
    for (Cost& cost : costs_) sentences.push_back(std::move(cost.sentence));
    tell_of_crowding();
    tell_of_heaviest_transfer();
    tell_of_mpi();
    if (report.is_complete) tell_of_most_gain();
  }

  std::vector<std::string> sentences;

 private:
  // A cause of lost time. The dearest is told first. A collective's time may only be their effect,
  // and so is told after them all.
  struct Cost {
    double seconds;
    std::string sentence;
  };

  template <class... Args>
  void note_cost(double seconds, fmt::format_string<Args...> format, Args&&... args) {
    costs_.push_back({seconds, printable(fmt::format(format, std::forward<Args>(args)...))});
  }

  template <class... Args>
  void say(fmt::format_string<Args...> format, Args&&... args) {
    sentences.push_back(printable(fmt::format(format, std::forward<Args>(args)...)));
  }

  std::string share(double seconds) const { return percent(seconds, rank_seconds_); }

  // The smallest groups come first, because the odd rank out is the likeliest cause.
  void tell_of_end() {
    say("The job has not ended in good order. This is what {} of its {} ranks last saved.",
        report_.by_rank.size(), report_.ranks);
    struct Group {
      std::vector<int> ranks;
      double seconds = 0;  // the least
    };
    std::map<std::string, Group> by_state;
    for (const Rank& rank : report_.by_rank) {
      if (!rank.last_call) continue;
      auto& [ranks, seconds] =
          by_state[(rank.is_in_last_call ? "in " : "in no collective, after ") +
                   describe_call(*rank.last_call)];
      seconds = ranks.empty() ? rank.last_call_seconds : std::min(seconds, rank.last_call_seconds);
      ranks.push_back(rank.rank);
    }
    std::vector<std::pair<std::string, Group>> groups(by_state.begin(), by_state.end());
    std::ranges::stable_sort(groups, {},
                             [](const auto& group) { return group.second.ranks.size(); });
    groups.resize(std::min(groups.size(), most_of_a_kind));
    for (const auto& [state, group] : groups) {
      say("At that time, {} {} {}.{}", describe_ranks(group.ranks),
          group.ranks.size() == 1 ? "was" : "were", state,
          group.seconds < 1
              ? ""
              : fmt::format(" That call had begun over {} before.", format_seconds(group.seconds)));
    }
  }

  // Names the call site at which `rank` has made the others wait longest in calls of `op`.
  std::string worst_site(const std::string& op, int rank) const {
    const Table::value_type* worst = nullptr;
    for (const auto& row : report_.sites) {
      if (row.first.op != op || row.second.last_rank != rank) continue;
      if (worst == nullptr || row.second.last_delay_seconds > worst->second.last_delay_seconds)
        worst = &row;
    }
    return worst != nullptr ? ", mostly at " + describe(worst->first.site) : "";
  }

  std::string host_of(int rank) const {
    const auto found = std::ranges::find(report_.by_rank, rank, &Rank::rank);
    return found != report_.by_rank.end() ? " on " + found->host : "";
  }

  // The heaviest of the calls that `is_wanted` takes, as ", mostly in send at ...".
  std::string heaviest_call(auto is_wanted) const {
    for (const auto& [key, block] : heaviest_first(report_.stacks)) {
      if (is_wanted(key, block))
        return fmt::format(", mostly in {} at {}", key.op, describe_place(key));
    }
    return {};
  }

  // No rank is named twice, so the cause of more waiting is looked at first.
  bool tell_of_late_ranks() {
    std::set<int> named;
    const bool is_imbalance_worse = waiting_seconds(report_) > 2 * sum_.wait_seconds;
    if (is_imbalance_worse) tell_of_busy_ranks(named);
    tell_of_last_ranks(named);
    if (!is_imbalance_worse) tell_of_busy_ranks(named);
    return !named.empty();
  }

  void tell_of_busy_ranks(std::set<int>& named) {
    std::vector<int> late;
    double caused = 0;
    double late_busy = 0;
    for (const Rank& rank : report_.by_rank) {
      if (!rank.is_late || named.contains(rank.rank)) continue;
      late.push_back(rank.rank);
      caused += rank.caused_seconds;
      late_busy += busy_seconds(rank);
    }
    const auto count = static_cast<double>(late.size());
    const double others = saved_ranks(report_) - count;
    if (late.empty() || others < 1) return;
    named.insert(late.begin(), late.end());
    const double all_busy = mean_over_ranks(report_, busy_seconds) * saved_ranks(report_);
    const auto may_wait = [](const Key& key, const Block& block) {
      return key.call_class.empty() ? !is_split(block) : key.call_class != key_of(CallClass::io);
    };
    const bool is_one = late.size() == 1;
    note_cost(
        caused,
        "Late: {0}{1}. {2} busy for {3}, and the others for {4} on average. They wait for {5} for "
        "{6} of the run{7}. Look for more work or slower cores there.",
        describe_ranks(late), is_one ? host_of(late.front()) : "", is_one ? "It is" : "These are",
        format_seconds(late_busy / count), format_seconds((all_busy - late_busy) / others),
        is_one ? "it" : "these", share(caused), heaviest_call(may_wait));
  }

  void tell_of_last_ranks(std::set<int>& named) {
    const std::size_t most_named = named.size() + most_of_a_kind;
    for (const Table* const table : {&report_.sites, &report_.operations}) {
      std::vector<Row> rows(table->begin(), table->end());
      std::ranges::stable_sort(rows, std::greater(),
                               [](const Row& row) { return row.second.last_delay_seconds; });
      for (const auto& [key, block] : rows) {
        const std::optional<int> rank = block.late_rank;
        if (!rank || named.size() == most_named || !named.insert(*rank).second) continue;
        note_cost(
            block.last_delay_seconds,
            "Late: rank {}{}, for {}{}. It came last {} time{}, by {} on average, and the waiting "
            "took {} of the run. Look at what it does before that call.",
            *rank, host_of(*rank), key.op,
            table == &report_.sites ? " at " + describe(key.site) : worst_site(key.op, *rank),
            block.last_calls, block.last_calls == 1 ? "" : "s",
            format_seconds(lateness_seconds(block) / static_cast<double>(block.last_calls)),
            share(block.last_delay_seconds));
      }
    }
  }

  void tell_of_spread_waiting() {
    const double seconds = waiting_seconds(report_);
    if (seconds < std::max(least_share * rank_seconds_, sum_.seconds / 2)) return;
    note_cost(
        seconds,
        "Waiting for other ranks takes {} of the run, but no one rank stands out as the cause.",
        share(seconds));
  }

  // Waiting for a busier rank has been told of already.
  void tell_of_other_classes() {
    const double imbalance = waiting_seconds(report_) - sum_.wait_seconds;
    for (const Share& part : split_time(report_)) {
      const auto is_of_class = [&](const Key& key, const Block&) {
        return key.call_class == part.key;
      };
      const bool may_wait = std::string_view(part.key) == key_of(CallClass::point_to_point);
      const std::string call = heaviest_call(is_of_class);
      const double seconds = part.sum_seconds() - (may_wait ? imbalance : 0);
      if (call.empty() || seconds < least_share * rank_seconds_) continue;
      note_cost(seconds, "The MPI's {} calls take {} of the run{}. copse cannot speed those up.",
                part.words, share(part.sum_seconds()), call);
    }
  }

  void tell_of_most_gain() {
    say("Faster collectives could shorten the run by {} at most.",
        percent(most_gain_seconds(report_), run_seconds(report_)));
  }

  void tell_of_crowding() {
    constexpr double least_queued_share = 0.3;  // two busy ranks on one core have 0.5
    std::vector<int> ranks;
    double sum = 0;
    for (const Rank& rank : report_.by_rank) {
      if (rank.queued_share < least_queued_share) continue;
      ranks.push_back(rank.rank);
      sum += rank.queued_share;
    }
    if (ranks.empty()) return;
    say("For {} of the run, {} had to wait for a core, which distorts all these times. Look at the "
        "binding, and at what else runs there.",
        percent(sum, static_cast<double>(ranks.size())), describe_ranks(ranks));
  }

  void tell_of_heaviest_transfer() {
    const auto transfer = [](const Table::value_type& row) {
      return row.second.calls > 0 ? transfer_seconds(row.second) : 0;
    };
    const auto heaviest = std::ranges::max_element(report_.blocks, {}, transfer);
    if (heaviest == report_.blocks.end()) return;
    const auto& [key, block] = *heaviest;
    const double seconds = transfer(*heaviest);
    if (seconds < least_share * rank_seconds_) return;
    const auto calls = static_cast<double>(block.calls);
    const double bytes = static_cast<double>(block.bytes) / calls;
    const std::string subject = fmt::format("{}{} on {:.64} takes {} of the run", key.op,
                                            block.bytes > 0 ? " of " + rounded_bytes(bytes) : "",
                                            key.communicator, share(seconds));
    if (!is_split(block)) {
      const std::string spread =
          fmt::format(": from {} on one rank to {} on another", format_seconds(block.min_seconds),
                      format_seconds(block.max_seconds));
      say("{}, waiting included{}.", subject, block.has_spread() && block.ranks > 1 ? spread : "");
    } else if (bytes < 16 * kib) {
      say("{} apart from waiting, at {} a call. Such short calls cost latency, so fewer would "
          "help.",
          subject, format_seconds(seconds / calls));
    } else {
      say("{} apart from waiting, at {} by {}. Try other algorithms with copse tune.", subject,
          describe_bandwidth(block), key.algorithm);
    }
  }

  void tell_of_mpi() {
    Table by_reason;
    for (const auto& [key, block] : report_.operations) {
      if (key.algorithm == "mpi")
        by_reason[{.reason = key.reason}].seconds += transfer_seconds(block);
    }
    const double seconds = total(by_reason).seconds;
    if (by_reason.empty() || seconds < least_share * rank_seconds_) return;
    say("The MPI's own algorithms take {} of the run. The main reason: {}.", share(seconds),
        heaviest_first(by_reason).front().first.reason);
  }

  const Report& report_;
  std::vector<Cost> costs_;
  Block sum_ = total(report_.operations);
  double rank_seconds_ = rank_seconds(report_);
};

}  // namespace

std::vector<std::string> findings(const Report& report) { return Reader(report).sentences; }

}  // namespace copse::profile
