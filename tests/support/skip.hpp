#pragma once

#include <string_view>

namespace copse::test {

// Reports that the test case cannot run here. CTest shows it as skipped, unless a check has failed.
// Call it in the test's own process, not in a rank, and then return:
//
//   if (geteuid() != 0) return skip("this needs root");
void skip(std::string_view reason);

}  // namespace copse::test
