#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "analysis/verifier.hpp"
#include "base/text.hpp"
#include "coll/catalogue.hpp"
#include "tools/commands.hpp"

namespace copse::tools {
namespace {

// At 4,096 ranks, each can take most of a gigabyte.
constexpr unsigned max_threads = 4;

std::vector<const Algorithm*> select(const coll::Catalogue& catalogue,
                                     const VerifyOptions& options) {
  if (!options.algorithm.empty()) {
    const Algorithm& named = catalogue.find(parse_op(options.op), options.algorithm);
    if (named.build == nullptr)
      fail(Fault::setting, "{} is not a schedule, and cannot be verified", named.name);
    return {&named};
  }
  std::vector<const Algorithm*> selected;
  for (const OpTraits& op : all_ops) {
    if (!options.op.empty() && parse_op(options.op) != op.op) continue;
    for (const Algorithm& algorithm : catalogue.of(op.op)) {
      if (algorithm.build != nullptr) selected.push_back(&algorithm);
    }
  }
  return selected;
}

void print_scope(std::span<const int> counts) {
  fmt::print("Running each schedule on symbols, to prove that\n  {}\n",
             fmt::join(analysis::promises, "\n  "));
  const auto samples = std::ranges::upper_bound(counts, analysis::thorough_ranks);
  fmt::print("for every rank count from 2 to {}", samples[-1]);
  if (samples != counts.end()) fmt::print(", and for {}", fmt::join(samples, counts.end(), ", "));
  fmt::print(".\n");
  if (counts.back() > analysis::most_ranks_in_node)
    fmt::print("A schedule for one node gets at most {} ranks.\n", analysis::most_ranks_in_node);
  fmt::print("\n");
}

// True if it is proven.
bool print_verdict(const Algorithm& algorithm, const analysis::Verdict& verdict) {
  fmt::print("{:<22}{:<20}", name(algorithm.op), algorithm.name);
  if (verdict.flaw) {
    fmt::print("FAILED: it is not true that {}\n    {}\n    with {}\n",
               analysis::promises.at(static_cast<std::size_t>(verdict.flaw->property())),
               verdict.flaw->what(), verdict.scenario);
  } else {
    fmt::print("ok in {} scenarios\n", verdict.scenarios);
  }
  std::fflush(stdout);
  return !verdict.flaw;
}

}  // namespace

int verify(const VerifyOptions& options) {
  const coll::Catalogue catalogue(load_settings());
  const std::vector<const Algorithm*> algorithms = select(catalogue, options);
  const std::vector<int> counts = analysis::rank_counts(options.most_ranks);
  print_scope(counts);

  std::vector<std::promise<analysis::Verdict>> verdicts(algorithms.size());
  std::atomic<std::size_t> next{0};  // only hands out work
  std::vector<std::jthread> threads(
      std::clamp(std::thread::hardware_concurrency(), 1U, max_threads));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (std::size_t i = next++; i < algorithms.size(); i = next++) {
        try {
          verdicts[i].set_value(analysis::verify(*algorithms[i], counts));
        } catch (...) {
          verdicts[i].set_exception(std::current_exception());
        }
      }
    });
  }
  std::size_t proven = 0;
  for (std::size_t i = 0; i < algorithms.size(); ++i) {
    proven += print_verdict(*algorithms[i], verdicts[i].get_future().get()) ? 1 : 0;
  }
  fmt::print("\n{} of {} proven.\n", proven, algorithms.size());
  return proven == algorithms.size() ? 0 : 1;
}

}  // namespace copse::tools
