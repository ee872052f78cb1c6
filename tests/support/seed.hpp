#pragma once

#include <cstdint>

namespace copse::test {

// The seed of all that differs from one run of the tests to the next. It is $RANDOM_SEED if that is
// set, and each test program prints it at its start. Forked ranks have the same one.
std::uint64_t random_seed();

// Prints the seed, and gives it to RapidCheck.
void announce_seed();

}  // namespace copse::test
