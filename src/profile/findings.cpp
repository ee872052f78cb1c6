#include "profile/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "base/units.hpp"
#include "copse/arithmetic.hpp"
#include "profile/report.hpp"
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
    if (rank_seconds_ <= 0 || report.operations.empty()) return;
    if (!tell_of_late_ranks()) tell_of_spread_waiting();
    tell_of_crowding();
    tell_of_heaviest_transfer();
    tell_of_mpi();
    if (sum_.seconds < least_share * rank_seconds_ && report.is_complete) {
      say("Collectives take {} of the run, so faster ones would gain little.", share(sum_.seconds));
    }
  }

  std::vector<std::string> sentences;

 private:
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

  bool tell_of_late_ranks() {
    std::set<int> named;
    for (const Table* const table : {&report_.sites, &report_.operations}) {
      std::vector<Row> rows(table->begin(), table->end());
      std::ranges::stable_sort(rows, std::greater(),
                               [](const Row& row) { return row.second.last_delay_seconds; });
      for (const auto& [key, block] : rows) {
        const std::optional<int> rank = block.late_rank;
        if (!rank || named.size() == most_of_a_kind || !named.insert(*rank).second) continue;
        say("Late: rank {}{}, for {}{}. It came last {} time{}, by {} on average, and the waiting "
            "took {} of the run. Look at what it does before that call.",
            *rank, host_of(*rank), key.op,
            table == &report_.sites ? " at " + describe(key.site) : worst_site(key.op, *rank),
            block.last_calls, block.last_calls == 1 ? "" : "s",
            format_seconds(lateness_seconds(block) / static_cast<double>(block.last_calls)),
            share(block.last_delay_seconds));
      }
    }
    return !named.empty();
  }

  void tell_of_spread_waiting() {
    if (sum_.wait_seconds < std::max(least_share * rank_seconds_, sum_.seconds / 2)) return;
    say("Waiting for other ranks takes {} of the run, but no one rank stands out as the cause.",
        share(sum_.wait_seconds));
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
  Block sum_ = total(report_.operations);
  double rank_seconds_ = rank_seconds(report_);
};

}  // namespace

std::vector<std::string> findings(const Report& report) { return Reader(report).sentences; }

}  // namespace copse::profile
