#include "tuning/tuner.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <span>

#include "tuning/candidate.hpp"
#include "tuning/contest.hpp"
#include "tuning/link.hpp"
#include "tuning/workload.hpp"

namespace copse::tuning {
namespace {

// Far longer than the clock's step and the ranks' skew.
constexpr double sample_seconds = 20e-6;
constexpr int most_calls_in_sample = 32;

class Tuner {
 public:
  Tuner(runtime::Runtime& runtime, runtime::Dispatcher& world, const Options& options)
      : runtime_(runtime), world_(world), options_(options) {}

  Findings run() {
    const std::vector<Target>& plan = options_.plan;
    if (findings_.nodes > 1) findings_.link = measure_link(runtime_, world_);
    for (std::size_t i = 0; i < plan.size() && elapsed_seconds() < options_.seconds; ++i) {
      // Most cells are decided early, so one that is not may take several shares.
      const double now = elapsed_seconds();
      const double share = (options_.seconds - now) / static_cast<double>(plan.size() - i);
      const Cell cell = measure(plan[i], std::min(now + 4 * share, options_.seconds));
      std::vector<Cell>& cells = findings_.cells[subject_of(plan[i])];
      cells.insert(std::ranges::upper_bound(cells, cell.bytes, {}, &Cell::bytes), cell);
      options_.on_progress(std::max(static_cast<double>(i + 1) / static_cast<double>(plan.size()),
                                    now / options_.seconds));
    }
    options_.on_progress(1);
    return findings_;
  }

 private:
  // Teams may lie differently on the nodes, and all go by the first.
  Nodes nodes_of_first_team(int ranks) const {
    std::vector<int> labels(ranks);
    for (int rank = 0; rank < ranks; ++rank) labels[rank] = world_.group()->nodes().node_of(rank);
    return Nodes(labels);
  }

  Subject subject_of(const Target& target) const {
    return {target.op, target.ranks, nodes_of_first_team(target.ranks).count() > 1};
  }

  // The last team may be short of ranks.
  std::vector<int> own_team(int ranks) const {
    const int first = world_.rank() / ranks * ranks;
    const auto members = world_.group()->members().begin();
    return {members + first, members + std::min(first + ranks, world_.size())};
  }

  Cell measure(const Target& target, double deadline_seconds) {
    const Op op = target.op;
    std::deque<Candidate>& candidates = candidates_[subject_of(target)];
    const bool is_first = candidates.empty();
    if (is_first) {
      for (const std::string& rule :
           rules_to_try(runtime_.selector(), op, nodes_of_first_team(target.ranks)))
        candidates.emplace_back(runtime_, own_team(target.ranks), op, rule, findings_.link);
    }
    Workload workload(op, target.bytes, world_, target.ranks);
    int calls = 1;
    const auto time = [&](std::size_t candidate) {
      runtime::Dispatcher& team = candidates[candidate].communicator();
      return workload.seconds_per_call(calls, [&](const coll::Collective& call) {
        if (team.size() == target.ranks && team.run(call).kind() == Algorithm::Kind::mpi)
          options_.call_mpi(call, target.ranks);
      });
    };
    // A candidate's first calls may have to make connections, or touch fresh memory.
    for (std::size_t i = 1; is_first && i < candidates.size(); ++i) time(i);
    const int warm_up_samples = is_first ? 16 : 2;
    double seconds = time(0);
    for (int i = 1; i < warm_up_samples; ++i) seconds = std::min(seconds, time(0));
    calls = static_cast<int>(std::clamp<double>(sample_seconds / seconds, 1, most_calls_in_sample));

    const Contest contest{time, [&] { return elapsed_seconds() > deadline_seconds; },
                          candidates.size()};
    const auto [gains, is_decided] = contest.run();
    Cell cell{target.bytes, {}, is_decided};
    for (std::size_t i = 0; i < gains.size(); ++i) {
      if (gains[i] > 0) cell.wins.push_back({candidates[i].rule(), gains[i]});
    }
    return cell;
  }

  // Collective, so that all ranks decide alike.
  double elapsed_seconds() const { return longest_since(began_, world_); }

  runtime::Runtime& runtime_;
  runtime::Dispatcher& world_;
  const Options& options_;
  Clock::time_point began_ = Clock::now();
  Findings findings_{.ranks = world_.size(), .nodes = world_.group()->nodes().count()};
  std::map<Subject, std::deque<Candidate>> candidates_;
};

}  // namespace

// An algorithm that measures the blocks first could hang a program with empty ones.
std::vector<std::string> rules_to_try(const coll::Selector& selector, Op op, const Nodes& nodes) {
  const coll::Situation situation{.op = op,
                                  .ranks = static_cast<int>(nodes.by_node().size()),
                                  .exact = !traits(op).reduces,
                                  .nodes = &nodes};
  std::vector<std::string> rules{""};
  for (const Algorithm& algorithm : selector.catalogue().of(op)) {
    if (algorithm.kind != Algorithm::Kind::schedule && algorithm.kind != Algorithm::Kind::mpi)
      continue;
    if (selector.obstacle(algorithm, situation) != nullptr) continue;
    if (coll::skips_empty_blocks(op) && algorithm.lengths != Algorithm::Lengths::own) continue;
    rules.emplace_back(algorithm.name);
    if (algorithm.defaults.radix > 0 && !algorithm.has_fixed_radix)
      rules.push_back(fmt::format("{}/radix={}", algorithm.name, 2 * algorithm.defaults.radix));
    if (algorithm.defaults.segment_bytes == Parameters::automatic) {
      for (const char* const segment : {"16K", "256K"})
        rules.push_back(fmt::format("{}/segment={}", algorithm.name, segment));
    }
  }
  return rules;
}

Findings tune(runtime::Runtime& runtime, runtime::Dispatcher& world, const Options& options) {
  return Tuner(runtime, world, options).run();
}

}  // namespace copse::tuning
