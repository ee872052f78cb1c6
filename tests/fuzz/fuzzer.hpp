// What the fuzzers share. An Error is the right answer to bad input, and anything else a finding.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"

namespace copse::fuzz {

// Each fuzzer has one.
void try_input(std::string_view input);

inline void require(bool is_so) {
  if (!is_so) std::abort();
}

}  // namespace copse::fuzz
