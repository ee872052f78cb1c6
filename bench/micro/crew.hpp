// Benchmarks that take two ranks. Google Benchmark runs on rank 0 alone, and tells the other rank
// what to join in, so all of its options work.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/dispatcher.hpp"

namespace copse::bench {

inline constexpr std::array<std::size_t, 6> race_bytes{8, 256, 4 * kib, 64 * kib, mib, 16 * mib};

class Crew : Immovable {
 public:
  // The seconds of one iteration on the slowest rank.
  using Sample = std::function<double()>;

  explicit Crew(runtime::Runtime& runtime) : runtime_(runtime), world_(runtime) {}

  runtime::Runtime& runtime() const { return runtime_; }
  runtime::Dispatcher& world() { return world_; }

  // All ranks add the same. `prepare` and its result are collective.
  void add(const std::string& name, std::size_t bytes, std::function<Sample()> prepare);

  // Runs the benchmarks that the command line selects.
  void run();

 private:
  struct Order {
    std::size_t benchmark = 0;
    std::int64_t iterations = 0;  // none: the end
  };

  Order share(Order order);

  runtime::Runtime& runtime_;
  runtime::Dispatcher world_;
  std::vector<std::function<Sample()>> benchmarks_;
};

void add_limits(Crew& crew, std::span<std::byte> shared);
void add_collectives(Crew& crew);

}  // namespace copse::bench
