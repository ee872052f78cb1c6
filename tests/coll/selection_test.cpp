#include "analysis/simulated_job.hpp"
#include "coll/selector.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

using namespace coll;

std::string respell(std::string_view text) {
  return format_rules(parse_rules(Catalogue(), Op::bcast, text));
}

const Situation long_sum{
    .op = Op::allreduce, .ranks = 7, .bytes = 4 * mib, .element_bytes = 8, .exact = false};

std::string chosen(const Environment& environment, Situation situation, int ranks_per_node = 1) {
  const Selector selector(Settings::load(environment));
  const Nodes nodes(analysis::nodes_of_size(situation.ranks, ranks_per_node));
  situation.nodes = &nodes;
  const profile::Label label = selector.choose(situation).label();
  return fmt::format("{}|{}|{}", label.algorithm, label.declined, label.reason);
}

}  // namespace

TEST_CASE("rules have one spelling") {
  CHECK(respell(" KNOMIAL / Radix = 3 : 0 - 16KiB , Two-Tree/segment=32kb:16k-@8- ,") ==
        "knomial/radix=3:0-16K,two_tree/segment=32K:16K-@8-");
  CHECK(respell("binomial:-1M@4") == "binomial:0-1M@4-4");
  CHECK(respell("mpi:-") == "mpi");
}

TEST_CASE("a bad rule names its fault and the choices") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"twotree", "Did you mean two_tree? Choices: shm_flat, shm_tree, binomial, knomial, "},
      {"ring", "no such algorithm 'ring'"},
      {"knomial/radx=4", "Did you mean radix? Choices: radix, segment, window"},
      {"knomial/radix=1", "radix: '1' is not a whole number from 2"},
      {"knomial/radix", "needs one value, as in radix=4"},
      {"two_tree/segment=0", "at least 1 byte"},
      {"shm/radix=2", "takes no parameters"},
      {"binomial:4K-1K", "is empty"},
      {"binomial:1-2-3", "not a range"},
      {"binomial:", "not a range"},
      {"binomial:big", "not a size"},
      {"binomial@4K", "not a whole number"},
      {"binomial@4:1K", "out of order"},
  };
  for (const auto& [rule, fault] : cases) {
    const std::string error =
        error_of([text = rule] { Selector(Settings::load({{"COPSE_BCAST", text}})); });
    CHECK(error == Has{fmt::format("COPSE_BCAST={}: ", rule)});
    CHECK(error == Has{fault});
  }
}

TEST_CASE("the first rule that matches wins, ranges are inclusive, and defaults come last") {
  const Environment rules{{"COPSE_BCAST", "knomial:0-16K,two_tree:16K-@8-"}};
  CHECK(chosen(rules, {.op = Op::bcast, .ranks = 8, .bytes = 16384}) == "knomial||");
  CHECK(chosen(rules, {.op = Op::bcast, .ranks = 8, .bytes = 16385}) == "two_tree||");
  CHECK(chosen(rules, {.op = Op::bcast, .ranks = 7, .bytes = 16385}, 7) == "shm_flat||");
}

TEST_CASE("a call that goes to the MPI has a reason") {
  const Environment rules{{"COPSE_DEFAULT", "mpi"}, {"COPSE_BCAST", "mpi:0-8,shm"}};
  CHECK(chosen(rules, {.op = Op::barrier}) == "mpi||COPSE_DEFAULT=mpi");
  CHECK(chosen(rules, {.op = Op::bcast, .bytes = 8}) == "mpi||a rule asks for it");
  CHECK(chosen(rules, {.op = Op::bcast, .bytes = 9}) == "shm_flat||");
}

TEST_CASE("an algorithm that cannot serve a call is passed over, with the reason") {
  CHECK(chosen({{"COPSE_ALLREDUCE", "ring"}},
               {.op = Op::allreduce, .ranks = 4, .bytes = 8, .commutative = false},
               4) == "shm_flat|ring|the operator is not commutative");
  CHECK(chosen({{"COPSE_BARRIER", "shm"}}, {.ranks = 4}) ==
        "dissemination|shm|the ranks are on several nodes");
}

TEST_CASE("an order that holds only at root 0 serves only there") {
  const Environment rules{{"COPSE_REDUCE", "two_tree"}};
  CHECK(chosen(rules, {.op = Op::reduce, .ranks = 4, .commutative = false}) == "two_tree||");
  CHECK(chosen(rules, {.op = Op::reduce, .ranks = 4, .root = 1, .commutative = false}, 4) ==
        "shm_flat|two_tree|the operator is not commutative");
}

TEST_CASE("`shm` is the cheapest schedule in shared memory that can serve a call") {
  Situation sum = long_sum;
  CHECK(chosen({}, sum, 7) == "shm_sliced||");
  sum.bytes = 8;
  CHECK(chosen({}, sum, 7) == "shm_flat||");
  sum.bytes = sum.element_bytes = 256 * kib;
  CHECK(chosen({{"COPSE_ALLREDUCE", "shm"}}, sum, 7).ends_with("|shm|the datatype is too large"));
  CHECK(chosen({{"COPSE_ALLREDUCE", "shm_tree"}}, long_sum) ==
        "ring|shm_tree|the ranks are on several nodes");
}

TEST_CASE("in a short reduce with the program's operator, no sender needs the root") {
  Situation sum{.op = Op::reduce, .ranks = 8, .bytes = 4 * kib, .element_bytes = 8};
  CHECK(chosen({}, sum, 8) == "shm_sliced||");
  sum.has_programs_operator = true;
  CHECK(chosen({}, sum, 8) == "shm_flat||");
  sum.ranks = 64;
  CHECK(chosen({}, sum, 8) != "hier||");
}

TEST_CASE("within a node, `auto` takes shared memory for a scatter or gather of any length") {
  for (std::size_t bytes = 1; bytes <= mib; bytes *= 2) {
    CHECK(chosen({{"COPSE_GATHER", "auto"}}, {.op = Op::gather, .ranks = 2, .bytes = bytes}, 2) ==
          "shm_flat||");
  }
}

TEST_CASE("COPSE_REPRODUCIBLE overrules what would round differently") {
  const auto with = [](const char* name, const char* value) {
    return Environment{{"COPSE_REPRODUCIBLE", "1"}, {name, value}};
  };
  CHECK(chosen(with("COPSE_ALLREDUCE", "ring"), long_sum) ==
        "rabenseifner|ring|COPSE_REPRODUCIBLE=1");
  CHECK(chosen(with("COPSE_ALLREDUCE", "mpi"), long_sum) ==
        "rabenseifner|mpi|COPSE_REPRODUCIBLE=1");
  CHECK(chosen(with("COPSE_BCAST", "mpi"), {.op = Op::bcast}) == "mpi||a rule asks for it");
  CHECK(error_of([&] { chosen(with("COPSE_DEFAULT", "mpi"), long_sum); }) ==
        Has{"Unset one of them"});
}

TEST_CASE("the default follows the latency, the bandwidth and the placement") {
  Situation sum = long_sum;
  sum.bytes = 128 * kib;
  CHECK(chosen({{"COPSE_LATENCY", "1s"}}, sum) == "recursive_doubling||");
  CHECK(chosen({}, sum) == "circulant||");
  CHECK(chosen({}, long_sum) == "ring||");
  CHECK(chosen({}, sum, 4) == "hier_doubling||");
  sum.ranks = 64;
  CHECK(chosen({}, sum, 4) == "hier||");
  sum.ranks = 1024;
  sum.bytes = 256 * mib;
  CHECK(chosen({{"COPSE_LATENCY", "2us"}, {"COPSE_BANDWIDTH", "100gbit"}}, sum, 128) ==
        "multi_leader||");
  const Situation short_blocks{.op = Op::alltoall, .ranks = 64, .bytes = 8};
  CHECK(chosen({}, short_blocks) == "bruck||");
  CHECK(chosen({{"COPSE_BANDWIDTH", "1kbit"}}, short_blocks) == "pairwise||");
}

TEST_CASE("`auto` passes over an algorithm whose relays would take much memory") {
  Situation blocks{.op = Op::alltoall, .ranks = 256, .bytes = 8};
  CHECK(chosen({}, blocks, 128) == "hier||");
  blocks.bytes = mib;
  CHECK(chosen({}, blocks, 128) == "pairwise||");
  blocks.op = Op::gather;
  blocks.ranks = 12'800;
  CHECK(chosen({}, blocks, 128) == "linear||");
}

TEST_CASE("some collectives take another's rules after their own, and some take no sizes") {
  const Environment rules{{"COPSE_ALLGATHER", "ring"}, {"COPSE_ALLGATHERV", "tree:0-8"}};
  CHECK(chosen(rules, {.op = Op::allgatherv, .bytes = 8}) == "tree||");
  CHECK(chosen(rules, {.op = Op::allgatherv, .bytes = 9}) == "ring||");
  CHECK(chosen({{"COPSE_GATHER", "shm"}}, {.op = Op::gatherv}) == "linear||");
  CHECK(error_of([] { chosen({{"COPSE_GATHERV", "linear:1K-"}}, {}); }) ==
        Has{"no range of bytes"});
}

}  // namespace copse::test
