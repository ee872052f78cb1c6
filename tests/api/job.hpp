// Jobs that use the C++ API, and the data that they send.
#pragma once

#include <atomic>
#include <functional>
#include <numeric>
#include <vector>

#include "copse/copse.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {

using Words = std::vector<std::int64_t>;
using RankMain = std::function<void(Runtime&)>;

Options options_of(const Environment& environment);

void on_runtimes(int ranks, const Environment& environment, const RankMain& body);
// Runs `body` over shared memory and over the network. With more than three ranks, also over a mix.
void on_each_transport(int ranks, const RankMain& body);

// Test data. No two seeds give a word in common.
Words words(std::size_t count, std::int64_t seed);

// Message lengths: none, a few words, either side of each driver's longest packet, and several
// pieces.
inline const std::vector<std::size_t> word_counts{0, 1, 1000, 1024, 1025, 2042, 2043, 300'001};

// Runs of `run` words, `stride` words apart.
Layout runs(std::size_t count, std::size_t run, std::ptrdiff_t stride);

// Collective. The key of each rank's segment.
std::vector<SegmentKey> keys_of(const Runtime& runtime, const Segment& segment);

// Collective over two ranks. All of rank 1's threads are stopped while rank 0 runs `action`.
void with_rank_1_stopped(const Runtime& runtime, const std::function<void()>& action);

// Waits without calling copse. False if the condition does not hold within half a minute.
bool sleep_until(const std::function<bool()>& is_so);

// A check of `thrown(action) == Refusal{fault, part}` shows both messages when it fails.
struct Refusal {
  Fault fault;
  std::string part;

  friend bool operator==(const std::optional<Error>& error, const Refusal& refusal) {
    return error && error->fault() == refusal.fault && error->what() == Has{refusal.part};
  }
  friend doctest::String toString(const Refusal& refusal) { return toString(Has{refusal.part}); }
};

std::optional<Error> thrown(const std::function<void()>& action);

}  // namespace copse::test

template <>
struct doctest::StringMaker<std::optional<copse::Error>> {
  static String convert(const std::optional<copse::Error>& error) {
    return error ? error->what() : "(no error)";
  }
};
