#include "observe/wait_graph.hpp"

#include "copse/profile.hpp"
#include "observe/thread_log.hpp"
#include "support/checks.hpp"

namespace copse::test {

using observe::WaitGraph;

TEST_CASE("a wait graph leads to the ranks that hold the origin up, and to no others") {
  const WaitGraph graph({{{1}, true}, {{2, 3}, true}, {{3}, true}, {}, {{0}, true}, {}}, 0);
  CHECK(graph.needed() == std::vector{1, 2, 3});
  CHECK(graph.ends() == std::vector{3});
  CHECK(graph.way_to(3) == std::vector{1});
  CHECK(graph.cycle().empty());
  CHECK_FALSE(graph.is_hopeless());
}

TEST_CASE("a cycle need not have the origin, and may be of any length") {
  std::vector<WaitGraph::Node> nodes(100'000);
  for (int rank = 0; rank < 100'000; ++rank) nodes[rank] = {{rank < 99'999 ? rank + 1 : 2}, true};
  const WaitGraph graph(nodes, 0);
  CHECK(graph.cycle().size() == 99'998);
  CHECK(graph.cycle().front() == 2);
  CHECK(graph.is_hopeless());
  CHECK(WaitGraph({{{0}, true}, {}}, 0).cycle() == std::vector{0});
}

TEST_CASE("a wait for any rank has hope while one is not blocked") {
  const WaitGraph::Node listener{{profile::any_rank}, true};
  CHECK_FALSE(WaitGraph({listener, listener, {}}, 0).is_hopeless());
  CHECK(WaitGraph({listener, listener, {{}, true}}, 0).is_hopeless());
}

TEST_CASE("a send meets only a receive with its sender, tag and communicator, or wildcards") {
  using observe::Envelope;
  const Envelope send{1, 7, 99, true};
  CHECK(send.meets(0, {0, 7, 99}));
  CHECK(send.meets(0, {profile::any_rank, Envelope::any_tag, 99}));
  for (const Envelope& other : {Envelope{2, 7, 99}, {0, 8, 99}, {0, 7, 98}, {0, 7, 99, true}})
    CHECK_FALSE(send.meets(0, other));
}

}  // namespace copse::test
