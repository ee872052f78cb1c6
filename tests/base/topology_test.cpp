#include "base/topology.hpp"

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("a process has the socket, the NUMA node and the cache that hold all of its cores") {
  const Topology topology("pack:2 [numa] l3:2 core:4 pu:2");
  const auto locate = [&](int one, int other) {
    return topology.locate(CoreSet().set(one).set(other));
  };
  CHECK(locate(0, 7) == Locality{0, 0, 0});
  CHECK(locate(24, 31) == Locality{1, 1, 3});
  CHECK(locate(23, 24) == Locality{1, 1, Locality::several});
  CHECK(locate(15, 16) == Locality{});
  CHECK(locate(32, 33) == Locality{});
}

TEST_CASE("a cache that spans two NUMA nodes is not one domain") {
  const std::vector<Locality> cores = Topology::cores_of("pack:1 l3:1 numa:2 core:2 pu:2");
  REQUIRE(cores.size() == 4);
  CHECK(cores[0].up_to(Domain::cache) == cores[1].up_to(Domain::cache));
  CHECK(cores[1].up_to(Domain::cache) != cores[2].up_to(Domain::cache));
  CHECK(cores[1].up_to(Domain::socket) == cores[2].up_to(Domain::socket));
}

}  // namespace copse::test
