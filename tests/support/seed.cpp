#include "support/seed.hpp"

#include <cstdlib>
#include <iostream>
#include <random>
#include <string>

namespace copse::test {

std::uint64_t random_seed() {
  static const std::uint64_t seed = []() -> std::uint64_t {
    const char* const given = std::getenv("RANDOM_SEED");
    return given != nullptr ? std::stoull(given) : std::random_device()();
  }();
  return seed;
}

// At the start, because a test that hangs is killed before it can say more.
void announce_seed() {
  const std::string seed = std::to_string(random_seed());
  std::cout << "RANDOM_SEED=" << seed << '\n' << std::flush;
  const char* const given = std::getenv("RC_PARAMS");
  setenv("RC_PARAMS", ("seed=" + seed + ' ' + (given != nullptr ? given : "")).c_str(), 1);
}

}  // namespace copse::test
