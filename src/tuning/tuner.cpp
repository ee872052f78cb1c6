#include "tuning/tuner.hpp"

#include <algorithm>
#include <deque>

#include "tuning/candidate.hpp"
#include "tuning/contest.hpp"
#include "tuning/workload.hpp"

namespace copse::tuning {
namespace {

// Bounds a rank's two buffers where each holds a block for every rank.
constexpr std::size_t most_buffer_bytes = 128 * mib;
// Far longer than the clock's step and the ranks' skew.
constexpr double sample_seconds = 20e-6;
constexpr int most_calls_in_sample = 32;

class Tuner {
 public:
  Tuner(runtime::Runtime& runtime, runtime::Dispatcher& world, const Options& options)
      : runtime_(runtime), world_(world), options_(options) {}

  Findings run() {
    const std::vector<std::pair<Op, std::size_t>> cells = plan();
    Findings findings;
    for (std::size_t i = 0; i < cells.size() && elapsed_seconds() < options_.seconds; ++i) {
      const auto [op, bytes] = cells[i];
      // Most cells are decided early, so one that is not may take several shares.
      const double now = elapsed_seconds();
      const double share = (options_.seconds - now) / static_cast<double>(cells.size() - i);
      findings[index(op)].push_back(
          measure(op, bytes, std::min(now + 4 * share, options_.seconds)));
      options_.on_progress(std::max(static_cast<double>(i + 1) / static_cast<double>(cells.size()),
                                    now / options_.seconds));
    }
    options_.on_progress(1);
    return findings;
  }

 private:
  // The shortest first.
  std::vector<std::pair<Op, std::size_t>> plan() const {
    std::vector<std::pair<Op, std::size_t>> cells;
    if (std::ranges::count(options_.ops, Op::barrier) > 0) cells.emplace_back(Op::barrier, 0);
    for (std::size_t bytes = sizeof(double); bytes <= options_.most_bytes; bytes *= 2) {
      for (const Op op : options_.ops) {
        const int blocks = traits(op).shape == Shape::vector ? 1 : world_.size();
        if (op != Op::barrier && bytes * blocks <= most_buffer_bytes) cells.emplace_back(op, bytes);
      }
      if (bytes >= most_buffer_bytes) break;
    }
    return cells;
  }

  std::deque<Candidate>& candidates_for(Op op) {
    std::deque<Candidate>& candidates = candidates_[index(op)];
    if (!candidates.empty()) return candidates;
    for (const std::string& rule : rules_to_try(*world_.group(), op))
      candidates.emplace_back(runtime_, world_, op, rule);
    return candidates;
  }

  Cell measure(Op op, std::size_t bytes, double deadline_seconds) {
    std::deque<Candidate>& candidates = candidates_for(op);
    Workload workload(op, bytes, world_);
    int calls = 1;
    const auto time = [&](std::size_t candidate) {
      return workload.seconds_per_call(calls, [&](const coll::Collective& call) {
        if (candidates[candidate].communicator().run(call).kind() == Algorithm::Kind::mpi)
          options_.call_mpi(call);
      });
    };
    // A candidate's first calls may have to make connections, or touch fresh memory.
    const bool is_first = bytes <= sizeof(double);
    for (std::size_t i = 1; is_first && i < candidates.size(); ++i) time(i);
    const int warm_up_samples = is_first ? 16 : 2;
    double seconds = time(0);
    for (int i = 1; i < warm_up_samples; ++i) seconds = std::min(seconds, time(0));
    calls = static_cast<int>(std::clamp<double>(sample_seconds / seconds, 1, most_calls_in_sample));

    const Contest contest{time, [&] { return elapsed_seconds() > deadline_seconds; },
                          candidates.size()};
    const auto [gains, is_decided] = contest.run();
    Cell cell{bytes, {}, is_decided};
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
  PerOp<std::deque<Candidate>> candidates_;
};

}  // namespace

std::vector<std::string> rules_to_try(const coll::Group& group, Op op) {
  const coll::Selector& selector = group.selector();
  coll::Situation situation = group.situation(op, 0);
  situation.exact = !traits(op).reduces;
  std::vector<std::string> rules{""};
  for (const Algorithm& algorithm : selector.catalogue().of(op)) {
    if (algorithm.kind != Algorithm::Kind::schedule && algorithm.kind != Algorithm::Kind::mpi)
      continue;
    if (selector.obstacle(algorithm, situation) != nullptr) continue;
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
