#include "profile/stacks.hpp"

#include "profile/sites.hpp"
#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("equal stacks are one site, and once there is no room a site is the innermost frame") {
  const std::vector<char> code(100'000);
  int whole = 0;
  for (const char& caller : code) {
    const std::array<const void*, 2> frames{code.data(), &caller};
    const void* const site = profile::site_of_stack(frames);
    REQUIRE(profile::site_of_stack(frames) == site);
    const std::span<const void* const> kept = profile::frames_of(site);
    REQUIRE(std::ranges::equal(kept, std::span(frames).first(kept.size())));
    whole += kept.size() == 2 ? 1 : 0;
  }
  CHECK(whole > 4'000);
  CHECK(whole < 10'000);
}

TEST_CASE("a script's line is located as it was named") {
  const profile::Site line{.module = "a.py", .function = "step", .file = "a.py", .line = 7};
  CHECK(profile::locate(profile::frame_of_line(line)) == line);
}

}  // namespace copse::test
