// Plans that are refused on every rank, after which the job goes on.
#include "halo/trial.hpp"

namespace copse::test {
namespace {

struct Draft {
  Distribution distribution{{{.cells = 4}, {.cells = 9, .ranks = 3, .widths = {1, 1}}}};
  std::vector<int> cells = std::vector<int>(20);
  std::vector<Output> arrays{cells};
  HaloOptions options{};

  Axis& axis() { return distribution.axes[1]; }
};

using Change = std::function<void(Draft&)>;

void check_refusals(const Runtime& runtime, bool changes,
                    const std::vector<std::pair<Change, Refusal>>& cases) {
  for (const auto& [change, refusal] : cases) {
    Draft draft;
    if (changes) change(draft);
    CHECK(thrown([&] { Halo(runtime.world(), draft.distribution, draft.arrays, draft.options); }) ==
          refusal);
  }
  try_halo(runtime.world(), {Draft().distribution}, MemoryKind::ordinary);
}

}  // namespace

TEST_CASE("a plan that makes no sense is refused with its dimension") {
  on_runtimes(3, shared_memory, [](const Runtime& runtime) {
    const auto bad = [](const char* text) { return Refusal{Fault::argument, text}; };
    check_refusals(
        runtime, true,
        {{[](Draft& d) { d.axis().widths.upper = 4; },
          bad("dimension 1 has a halo of 4 cells, but block 1 along it has only 3")},
         {[](Draft& d) { d.axis().blocks = {0, 5, 4}; },
          bad("dimension 1 has a halo of 1 cells, but block 0")},
         {[](Draft& d) { d.distribution.axes[0] = {4, 1, {5, 0}, true}; },
          bad("dimension 0 has a halo of 5")},
         {[](Draft& d) { d.axis().ranks = 2; },
          bad("3 ranks, but the grid has 2: 1 along dimension 0, 2 along dimension 1")},
         {[](Draft& d) { d.axis().ranks = -3, d.distribution.axes[0].ranks = -1; },
          bad("dimension 0 cannot have -1 ranks")},
         {[](Draft& d) { d.axis().blocks = {4, 5}; }, bad("dimension 1 has 2 blocks for 3 ranks")},
         {[](Draft& d) { d.axis().blocks = {3, 3, 4}; },
          bad("blocks of dimension 1 do not add up")},
         {[](Draft& d) { d.axis().cells = ~std::size_t{0}; },
          bad("with dimension 1, a block and its halos")},
         {[](Draft& d) { d.distribution.axes.resize(8); }, bad("1 to 7 dimensions, not 8")},
         {[](Draft& d) { d.distribution.axes.clear(); }, bad("1 to 7 dimensions, not 0")},
         {[](Draft& d) { d.options.widths = {{}, {2, 0}}; },
          bad("dimension 1 has halos of 1 and 1 cells, so 2 and 0")},
         {[](Draft& d) { d.options.widths = {{}}; }, bad("1 widths to update for 2 dimensions")},
         {[](Draft& d) { d.arrays.clear(); }, bad("a halo needs an array")},
         {[](Draft& d) { d.arrays.emplace_back(d.cells); }, bad("arrays 0 and 1 overlap")}});
  });
}

TEST_CASE("one rank's mistake is an error on all") {
  on_each_transport(3, [](const Runtime& runtime) {
    const auto odd = [](const std::string& term) {
      return Refusal{Fault::mismatch, fmt::format("ranks 0 and 2 disagree about a halo: {}", term)};
    };
    const auto bad = [](const char* text) {
      return Refusal{Fault::argument, fmt::format("rank 2: {}", text)};
    };
    check_refusals(
        runtime, runtime.rank() == 2,
        {{[](Draft& d) { d.distribution.axes.resize(3); }, odd("the number of dimensions")},
         {[](Draft& d) { d.axis().cells = 10; }, odd("the cells of dimension 1")},
         {[](Draft& d) { d.axis().ranks = 0; }, odd("the ranks of dimension 1")},
         {[](Draft& d) { d.axis().blocks = {2, 3, 4}; }, odd("the blocks of dimension 1")},
         {[](Draft& d) { d.axis().widths.lower = 2; }, odd("the widths of dimension 1")},
         {[](Draft& d) { d.options.widths = {{}, {0, 1}}; },
          odd("the updated widths of dimension 1")},
         {[](Draft& d) { d.distribution.axes[0].periodic = true; },
          odd("the periodicity of dimension 0")},
         {[](Draft& d) { d.distribution.order = IndexOrder::fortran; },
          odd("the order of the indices")},
         {[](Draft& d) { d.options.corners = false; }, odd("the corners")},
         {[](Draft& d) { d.options.route = HaloRoute::packed; }, odd("the route")},
         {[](Draft& d) { d.arrays.clear(); }, odd("the number of arrays")},
         {[](Draft& d) { d.arrays = {std::as_writable_bytes(std::span(d.cells))}; },
          odd("the arrays' types")},
         {[](Draft& d) { d.arrays = {std::span(d.cells).first(19)}; },
          bad("array 0 has 19 elements, but the block with its halos has 20")},
         {[](Draft& d) { d.arrays = {{d.cells.data(), runs(2, 1, 2)}}; }, bad("array 0 has gaps")},
         {[](Draft& d) { d.arrays = {std::span<int>(static_cast<int*>(nullptr), 20)}; },
          bad("array 0 has a null pointer")}});
  });
}

TEST_CASE("an empty halo, and one whose runtime has finished, are refused") {
  CHECK(thrown([] { Halo().exchange(); }) == Refusal{Fault::argument, "the halo is empty"});
  on_runtimes(2, shared_memory, [](Runtime& runtime) {
    std::vector<int> cells(3);
    const Halo halo(runtime.world(), ring_of(2, 1), {cells});
    runtime.finish();
    CHECK(thrown([&] { halo.exchange(); }) == Refusal{Fault::finished, "has finished"});
  });
}

TEST_CASE("neighbours of which one reverses both get an error, and keep their cells") {
  on_runtimes(2, shared_memory, [](const Runtime& runtime) {
    std::vector<int> cells(3, runtime.rank() + 1);
    const Halo halo(runtime.world(), ring_of(2, 1), {cells});
    const auto error = thrown([&] { runtime.rank() == 0 ? halo.exchange() : halo.reverse(); });
    CHECK((error == Refusal{Fault::mismatch, "while the other reverses it"} ||
           error == Refusal{Fault::transport, "a halo has failed on rank"}));
    CHECK(thrown([&] { halo.exchange(); }).has_value());
    CHECK(cells == std::vector<int>(3, runtime.rank() + 1));
  });
}

}  // namespace copse::test
