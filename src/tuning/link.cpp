#include "tuning/link.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "tuning/candidate.hpp"
#include "tuning/workload.hpp"

namespace copse::tuning {

coll::Link measure_link(runtime::Runtime& runtime, runtime::Dispatcher& world) {
  constexpr std::size_t long_bytes = mib;
  const std::vector<int> pair{0, world.group()->nodes().member(1, 0)};
  std::optional<Candidate> link;
  if (std::ranges::count(pair, world.rank()) > 0)
    link.emplace(runtime, world.group()->job_ranks(pair), Op::bcast, "binomial");
  std::vector<std::byte> data(long_bytes);

  const auto one_way_seconds = [&](std::size_t bytes, int messages) {
    std::array<double, 7> samples{};
    for (double& sample : samples) {
      const Clock::time_point began = Clock::now();
      for (int i = 0; link && i < messages; ++i) {
        link->communicator().run(
            {.op = Op::bcast, .root = i % 2, .bytes = bytes, .output = {data.data(), bytes}});
      }
      sample = longest_since(began, world) / messages;
    }
    std::ranges::sort(samples);
    return samples[samples.size() / 2];
  };
  const double latency_seconds = one_way_seconds(sizeof(double), 100);
  const double long_seconds = one_way_seconds(long_bytes, 4);
  return {latency_seconds,
          long_bytes / std::max(long_seconds - latency_seconds, long_seconds / 10)};
}

}  // namespace copse::tuning
