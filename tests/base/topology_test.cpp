#include "base/topology.hpp"

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("a process has the socket and the cache that hold all of its cores") {
  const Topology topology("pack:2 l3:2 core:4 pu:2");
  const auto locate = [&](int one, int other) {
    return topology.locate(CoreSet().set(one).set(other));
  };
  CHECK(locate(0, 7) == Locality{0, 0});
  CHECK(locate(24, 31) == Locality{1, 3});
  CHECK(locate(23, 24) == Locality{1, Locality::several});
  CHECK(locate(15, 16) == Locality{});
  CHECK(locate(32, 33) == Locality{});
}

}  // namespace copse::test
