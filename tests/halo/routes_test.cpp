// Which route each neighbour gets.
#include <sys/resource.h>

#include "halo/trial.hpp"
#include "profile/file.hpp"

namespace copse::test {
namespace {

std::string routes_of(const Runtime& runtime, const Distribution& distribution,
                      MemoryKind memory_kind) {
  std::string routes;
  for (const HaloNeighbor& neighbor : try_halo(runtime.world(), {distribution}, memory_kind))
    routes += fmt::format("{}:{} ", neighbor.rank, name(neighbor.route));
  return routes;
}

Distribution plane(std::size_t split_axis, std::size_t other_cells) {
  Distribution distribution{{{.cells = other_cells}, {.cells = other_cells}}};
  distribution.axes[split_axis] = ring_of(2, 2).axes[0];
  return distribution;
}

}  // namespace

TEST_CASE("within a node, long rows are read in place if both ranks share their arrays") {
  on_runtimes(2, shared_memory, [](const Runtime& runtime) {
    const std::string peer = fmt::format("{}:", 1 - runtime.rank());
    CHECK(routes_of(runtime, plane(0, 1000), MemoryKind::shared) == peer + "direct ");
    CHECK(routes_of(runtime, plane(1, 1000), MemoryKind::shared) == peer + "buffered ");
    CHECK(routes_of(runtime, plane(0, 1000),
                    runtime.rank() == 0 ? MemoryKind::shared : MemoryKind::ordinary) ==
          peer + "buffered ");
  });
}

TEST_CASE("where the kernel's copy pays, a long face without gaps is one message within a node") {
  for (const bool pays : {true, false}) {
    on_runtimes(2, {{"COPSE_SINGLE_COPY", pays ? "1" : "0"}}, [&](const Runtime& runtime) {
      CHECK(routes_of(runtime, plane(0, 50'000), MemoryKind::ordinary) ==
            Has{pays ? "gathered" : "buffered"});
      CHECK(routes_of(runtime, plane(0, 10), MemoryKind::ordinary) == Has{"buffered"});
      CHECK(routes_of(runtime, plane(1, 50'000), MemoryKind::ordinary) == Has{"buffered"});
    });
  }
}

TEST_CASE("between nodes, long faces without gaps are not packed") {
  on_runtimes(2, network, [](const Runtime& runtime) {
    const std::string peer = fmt::format("{}:", 1 - runtime.rank());
    CHECK(routes_of(runtime, plane(0, 50'000), MemoryKind::shared) == peer + "gathered ");
    CHECK(routes_of(runtime, plane(0, 10), MemoryKind::shared) == peer + "packed ");
    CHECK(routes_of(runtime, plane(1, 50'000), MemoryKind::shared) == peer + "packed ");
  });
}

TEST_CASE("buffers need no descriptor, and a rank whose arena cannot grow gets messages instead") {
  on_runtimes(2, shared_memory, [](const Runtime& runtime) {
    const auto routes_without = [&](int resource, const Distribution& distribution) {
      rlimit usual{};
      getrlimit(resource, &usual);
      const rlimit none{0, usual.rlim_max};
      setrlimit(resource, &none);
      std::string routes = routes_of(runtime, distribution, MemoryKind::ordinary);
      setrlimit(resource, &usual);
      return routes;
    };
    CHECK(routes_without(RLIMIT_NOFILE, plane(0, 1000)) == Has{"buffered"});
    CHECK(routes_without(RLIMIT_FSIZE, plane(1, 500'000)) == Has{"packed"});
  });
}

TEST_CASE("each neighbour has its own route, and the profile shows them") {
  const Folder folder;
  on_runtimes(4,
              {{"COPSE_RANKS_PER_NODE", "2"},
               {"COPSE_CHECK", "1"},
               {"COPSE_PROFILE", folder.path("run.json")}},
              [](const Runtime& runtime) {
                const Distribution torus{{ring_of(4, 2).axes[0], ring_of(1, 2).axes[0]}};
                const std::string routes = routes_of(runtime, torus, MemoryKind::ordinary);
                if (runtime.rank() == 1) CHECK(routes == "0:buffered 1:local 2:packed ");
              });
  std::map<std::string, std::uint64_t> calls;
  for (const auto& [key, block] :
       profile::from_json(read_file(folder.path("run.json"))).operations) {
    if (key.op.starts_with("halo"))
      calls[fmt::format("{} by {}", key.op, key.algorithm)] += block.calls;
  }
  CHECK(calls == decltype(calls){{"halo by 1 local + 1 buffered + 1 packed", 12},
                                 {"halo_reverse by 1 local + 1 buffered + 1 packed", 12}});
}

}  // namespace copse::test
