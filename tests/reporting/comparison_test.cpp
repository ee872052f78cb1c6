#include "reporting/comparison.hpp"

#include <algorithm>

#include "support/checks.hpp"
#include "support/made_up_profile.hpp"

namespace copse::test {
namespace {

std::string squeezed(std::string text) {
  const auto twins = std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == ' '; });
  text.erase(twins.begin(), twins.end());
  return text;
}

}  // namespace

TEST_CASE("the largest difference comes first, as a mean rank sees it") {
  const profile::Block sums{.calls = 7200,
                            .seconds = 32,
                            .compared_calls = 7200,
                            .compared_seconds = 32,
                            .wait_seconds = 8};
  const profile::Report cured{.ranks = 8,
                              .operations = {{{"allreduce", "ring"}, sums}},
                              .blocks = {{{"allreduce", "ring", "", "world", 4}, sums}}};
  const std::string text = squeezed(reporting::compare({"a", made_up_profile(4, 2)}, {"b", cured}));
  CHECK(text == Has{"waiting\n allreduce shm > ring 4-16 3600 > 7200 16 s 4 s -75% 94% > 25%\n"});
  CHECK(text == Has{"\n bcast mpi > - 64K-256K 8 > 0 3 s - - -\n"});
  CHECK(text ==
        Has{"goes from 30.3 s to 4 s:\n waiting from 15.3 s to 1 s, and the rest from 15 s"});
}

}  // namespace copse::test
