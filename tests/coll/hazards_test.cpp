#include "coll/hazards.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <set>

#include "support/pick.hpp"

namespace copse::test {
namespace {

Region random_region(const Call& call) {
  const int first = pick(0, call.ranks - 1);
  if (pick(0, 2) == 0) return call.blocks(first, pick(0, call.ranks));
  const int stride = pick(1, 4);
  if (pick(0, 4) == 0) return call.blocks(first).repeated(pick(1, 3), stride * call.bytes);
  return {.pattern = {first, pick(1, 6), stride, pick(1, stride), pick(0, 4) == 0}};
}

std::set<std::size_t> bytes_in(const Call& call, const Region& region) {
  std::set<std::size_t> bytes;
  call.for_each_run(region, [&](Run run) {
    for (std::size_t i = 0; i < run.bytes; ++i) bytes.insert(run.offset_bytes + i);
  });
  return bytes;
}

}  // namespace

// The verifier's proofs carry over to wider windows only because of this.
TEST_CASE("regions that share a byte are never said to be apart") {
  CHECK(rc::check([] {
    std::vector<int> labels(pick(2, 20));
    for (int& label : labels) label = pick(0, 2);
    const Nodes nodes(labels);
    const Call call{
        .op = Op::allgather, .ranks = static_cast<int>(labels.size()), .bytes = 2, .nodes = &nodes};
    for (int i = 0; i < 200; ++i) {
      const Region a = random_region(call);
      const Region b = random_region(call);
      std::set<std::size_t> both = bytes_in(call, a);
      std::set<std::size_t> shared = bytes_in(call, b);
      both.merge(shared);  // which leaves behind those that it has already
      RC_ASSERT(shared.empty() || coll::overlap(call, a, b));
    }
  }));
}

}  // namespace copse::test
