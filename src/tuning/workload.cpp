#include "tuning/workload.hpp"

#include <algorithm>

namespace copse::tuning {
namespace {

const datav::Reduction* of_doubles(Operator op) { return datav::find_builtin(op, Scalar::float64); }

datav::View view_of(const std::vector<double>& values) {
  return {values.data(), values.size() * sizeof(double)};
}

}  // namespace

double longest_since(Clock::time_point began, runtime::Dispatcher& world) {
  double seconds = std::chrono::duration<double>(Clock::now() - began).count();
  const datav::View view(&seconds, sizeof seconds);
  world.run({.op = Op::allreduce,
             .in_place = true,
             .bytes = sizeof seconds,
             .input = view,
             .output = view,
             .reduction = of_doubles(Operator::max)});
  return seconds;
}

Workload::Workload(Op op, std::size_t bytes, runtime::Dispatcher& world, int ranks)
    : world_(world),
      ranks_(ranks > 0 ? ranks : world.size()),
      input_(bytes / sizeof(double) * (takes_all_blocks(op) ? ranks_ : 1)),
      output_(bytes / sizeof(double) * (gives_all_blocks(op) ? ranks_ : 1)),
      call_{.op = op,
            .bytes = bytes,
            .input = op == Op::bcast ? datav::View() : view_of(input_),
            .output = view_of(output_),
            .reduction = traits(op).reduces ? of_doubles(Operator::sum) : nullptr} {
  if (has_equal_blocks(op)) return;
  for (int block = 0; block <= ranks_; ++block) starts_.push_back(block * bytes);
  if (takes_all_blocks(op)) call_.input_starts = starts_.data();
  if (gives_all_blocks(op)) call_.output_starts = starts_.data();
}

double Workload::seconds_per_call(int calls,
                                  const std::function<void(const coll::Collective&)>& run) {
  if (call_.op != Op::bcast) {
    std::ranges::fill(input_, 1.0);
  } else if (world_.rank() % ranks_ == 0) {
    std::ranges::fill(output_, 1.0);
  }
  world_.run({.op = Op::barrier});
  const Clock::time_point began = Clock::now();
  for (int i = 0; i < calls; ++i) {
    call_.root = traits(call_.op).rooted ? i % ranks_ : 0;
    run(call_);
  }
  return longest_since(began, world_) / calls;
}

}  // namespace copse::tuning
