// Each algorithm here has one deliberate fault, and the verifier must name its property.
#include "analysis/verifier.hpp"

#include "coll/algorithms/allgather.hpp"
#include "coll/algorithms/allreduce.hpp"
#include "coll/algorithms/bcast.hpp"
#include "coll/algorithms/reduce.hpp"
#include "coll/catalogue.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

using analysis::Property;
using coll::RingExchange;

template <class Broken>
void check_rejected(Op op, Property property, const std::string& words, Order order = Order::fixed,
                    Algorithm::Sharing sharing = {}) {
  const Algorithm algorithm = Algorithm::of<Broken>(op, "broken", "", {.radix = 2}, order)
                                  .with(&Algorithm::sharing, sharing);
  const analysis::Verdict verdict = analysis::verify(algorithm, analysis::rank_counts(12));
  const analysis::Flaw flaw = verdict.flaw.value_or(analysis::Flaw(Property{}, "no flaw"));
  CHECK(std::string(flaw.what()) == Has{words});
  CHECK(flaw.property() == property);
}

// `Sound`, with its rounds emitted by `Emit` instead.
template <class Sound, void (*Emit)(const Sound&, int round, Steps&)>
struct Altered : Sound {
  using Sound::Sound;
  void emit(int round, Steps& steps) const override { Emit(*this, round, steps); }
};

void without_receive(const RingExchange& ring, int, Steps& steps) {
  steps.send(ring.call.ring().next(), ring.call.own_block());
}

void without_send(const RingExchange& ring, int, Steps& steps) {
  steps.receive(ring.call.ring().next(), ring.call.blocks(ring.call.ring().next()));
}

void with_long_receive(const RingExchange& ring, int, Steps& steps) {
  steps.send(ring.call.ring().next(), ring.call.own_block());
  steps.receive(ring.call.ring().previous(), ring.call.blocks(0, 2));
}

// Would work if sends were buffered: each rank's receive waits for its own send to be over.
void swap_through_scratch(const coll::RingReduceScatter& ring, int, Steps& steps) {
  const Call& call = ring.call;
  const Region first = call.scratch(0, call.bytes);
  const Region second = call.scratch(call.bytes, call.bytes);
  steps.copy(call.input_blocks(0), first);
  steps.send(call.ring().next(), first);
  steps.copy(second, first);
  steps.receive(call.ring().previous(), second);
}

void swap_in_place(const RingExchange& ring, int, Steps& steps) {
  steps.send(ring.call.ring().next(), ring.call.blocks(0));
  steps.receive(ring.call.ring().previous(), ring.call.blocks(0));
}

void into_the_input(const RingExchange& ring, int, Steps& steps) {
  steps.copy(ring.call.input_blocks(0), ring.call.input_blocks(1));
}

void past_the_scratch(const RingExchange& ring, int, Steps& steps) {
  steps.copy(ring.call.own_block(), ring.call.scratch(0, ring.call.bytes));
}

void a_round_short(const coll::Allgather<RingExchange>& ring, int round, Steps& steps) {
  if (round < 3) ring.Allgather::emit(round, steps);
}

void twice_from_the_root(const coll::KnomialBcast& tree, int round, Steps& steps) {
  tree.KnomialBcast::emit(round == 1 ? 0 : round, steps);
}

void own_twice(const coll::KnomialReduce& tree, int round, Steps& steps) {
  tree.KnomialReduce::emit(round, steps);
  const Call& call = tree.call;
  if (call.rank == call.root && !call.in_place && round == tree.rounds() - 1) {
    steps.append(call.contribution(), call.result());
  }
}

// Each rank puts its own data on the left, so partners get different bits.
void own_first(const coll::ButterflyAllreduce<coll::RecursiveDoubling>& sound, int round,
               Steps& steps) {
  Steps proper;
  sound.ButterflyAllreduce::emit(round, proper);
  Call lowest = sound.call;
  lowest.rank = -1;
  for (const Step& step : proper.all()) {
    if (step.kind == Step::Kind::send) steps.send(step.peer, step.from);
    if (step.reduces_message()) steps.receive_reduce(lowest, step.peer, step.from, step.into);
  }
}

// All signals leave at once, before any has arrived.
struct Impatient : Schedule {
  using Schedule::Schedule;
  static Cost cost(const Call&) { return {1, 0}; }
  int rounds() const override { return 1; }
  void emit(int, Steps& steps) const override {
    for (int hop = 1; hop < call.ranks; hop *= 2) steps.send(call.ring().ahead(hop), {});
    for (int hop = 1; hop < call.ranks; hop *= 2) steps.receive(call.ring().behind(hop), {});
  }
};

template <int ExtraRounds, int ExtraBytes>
struct Misdocumented : coll::Allgather<RingExchange> {
  using Allgather::Allgather;
  static Cost cost(const Call& call) {
    const Cost real = Allgather::cost(call);
    return {real.rounds + ExtraRounds, real.bytes + ExtraBytes};
  }
};

enum class Mistake : std::uint8_t {
  reads_too_much,
  names_no_reader,
  goes_back,
  writes_late,
  spoils,
  waits_in_circle
};

// Each rank publishes its block in both of two rounds, and reads the others' in the second.
template <Mistake Made>
struct CarelessAllgather : Schedule {
  using Schedule::Schedule;

  static Cost cost(const Call&) { return {.rounds = 2, .is_bound = true}; }
  int rounds() const override { return 2; }

  void emit(int round, Steps& steps) const override {
    if (Made == Mistake::waits_in_circle) steps.read(call.ring().next(), {}, {});
    steps.copy(call.own_block(), Call::shared(0, call.bytes));
    steps.publish(Made == Mistake::names_no_reader ? Ranks() : call.node_ranks());
    if (Made == Mistake::writes_late) steps.copy(call.own_block(), Call::shared(0, call.bytes));
    steps.copy(call.own_block(), call.blocks(call.rank));
    const Source source{.offset_bytes = Made == Mistake::reads_too_much ? call.element_bytes : 0,
                        .is_last_use = Made == Mistake::spoils};
    for (int peer = 0; round == 1 && peer < call.ranks; ++peer) {
      if (peer == call.rank) continue;
      steps.read(peer, source, call.blocks(peer));
      if (Made == Mistake::goes_back) steps.read(peer, {.is_previous = true}, call.blocks(peer));
    }
  }
};

}  // namespace

TEST_CASE("a send must meet a receive of its length") {
  check_rejected<Altered<RingExchange, without_receive>>(Op::allgather, Property::matching,
                                                         "does not receive");
  check_rejected<Altered<RingExchange, without_send>>(Op::allgather, Property::matching,
                                                      "does not send");
  check_rejected<Altered<RingExchange, with_long_receive>>(Op::allgather, Property::matching,
                                                           "sends 1 bytes where rank 1 expects 2");
}

TEST_CASE("an algorithm that needs buffering deadlocks") {
  check_rejected<Altered<coll::RingReduceScatter, swap_through_scratch>>(
      Op::reduce_scatter_block, Property::progress, "waits for ever");
}

TEST_CASE("buffers must not be written while in flight, nor misused") {
  check_rejected<Altered<RingExchange, swap_in_place>>(Op::allgather, Property::buffers,
                                                       "that its message to rank 1 uses");
  check_rejected<Altered<RingExchange, into_the_input>>(Op::alltoall, Property::buffers,
                                                        "writes its input");
  check_rejected<Altered<RingExchange, past_the_scratch>>(Op::allgather, Property::buffers,
                                                          "scratch memory, which has 0");
}

TEST_CASE("every block and contribution must arrive, and only once") {
  check_rejected<Altered<coll::Allgather<RingExchange>, a_round_short>>(
      Op::allgather, Property::delivery, "ends without rank 1's data");
  check_rejected<Altered<coll::KnomialBcast, twice_from_the_root>>(Op::bcast, Property::delivery,
                                                                   "already has");
  check_rejected<Altered<coll::KnomialReduce, own_twice>>(Op::reduce, Property::delivery,
                                                          "contribution 2 times");
  check_rejected<Impatient>(Op::barrier, Property::delivery, "may leave before");
}

TEST_CASE("operands must keep the order that is promised") {
  check_rejected<coll::RingAllreduce>(Op::allreduce, Property::order, "to the left of rank",
                                      Order::ranks);
  check_rejected<coll::KnomialReduce>(Op::reduce, Property::order, "not bracketed canonically",
                                      Order::canonical);
  check_rejected<Altered<coll::ButterflyAllreduce<coll::RecursiveDoubling>, own_first>>(
      Op::allreduce, Property::order, "differently");
}

TEST_CASE("shared memory must be published before it is read, and read before it is reused") {
  const auto check = []<Mistake Made>(Property property, const std::string& words) {
    check_rejected<CarelessAllgather<Made>>(Op::allgather, property, words, Order::fixed,
                                            Algorithm::Sharing::in_one_node);
  };
  check.operator()<Mistake::reads_too_much>(Property::matching, "does not publish");
  check.operator()<Mistake::names_no_reader>(Property::buffers, "may have reused");
  check.operator()<Mistake::goes_back>(Property::buffers, "may have reused");
  check.operator()<Mistake::writes_late>(Property::buffers, "touches what it has published");
  check.operator()<Mistake::spoils>(Property::buffers, "read after its last use");
  check.operator()<Mistake::waits_in_circle>(Property::progress, "waits for ever in shared memory");
  check_rejected<CarelessAllgather<Mistake::spoils>>(Op::allgather, Property::buffers,
                                                     "does not say so");
}

TEST_CASE("rounds and bytes must be as documented") {
  check_rejected<Misdocumented<1, 0>>(Op::allgather, Property::cost, "it takes 1 rounds");
  check_rejected<Misdocumented<0, 1>>(Op::allgather, Property::cost, "on the busiest link");
}

TEST_CASE("hier's bound holds on hundreds of nodes that do not divide its slices") {
  const coll::Catalogue catalogue;
  CHECK_FALSE(analysis::verify(catalogue.find(Op::allreduce, "hier"), std::array{4096}).flaw);
}

TEST_CASE("the rank counts are all up to 64, and samples up to 4,096") {
  const std::vector<int> counts = analysis::rank_counts(analysis::default_most_ranks);
  CHECK(counts.at(62) == 64);
  CHECK(counts.back() == 4096);
}

}  // namespace copse::test
