// Which state machine runs a call.
#pragma once

#include <type_traits>
#include <variant>

#include "coll/shm/collect.hpp"
#include "coll/shm/exchange.hpp"
#include "coll/shm/fold.hpp"
#include "coll/shm/relay.hpp"
#include "coll/shm/spread.hpp"

namespace copse::coll::shm {

template <class Machine>
constexpr std::type_identity<Machine> the;

template <class... Machines>
using OneOf = std::variant<std::type_identity<Machines>...>;

// The machine in which data goes straight from each rank that has it to each that needs it.
constexpr OneOf<Exchange, Spread, Collect, ScatteredFold, DirectFold> direct_machine(Op op) {
  if (family(op) == Op::alltoall || traits(op).shape == Shape::unknown) return the<Exchange>;
  if (family(op) == Op::bcast || family(op) == Op::scatter) return the<Spread>;
  if (!traits(op).reduces) return the<Collect>;
  if (family(op) == Op::reduce_scatter) return the<ScatteredFold>;
  return the<DirectFold>;
}

template <Op Kind>
using DirectMachine = typename std::variant_alternative_t<direct_machine(Kind).index(), decltype(direct_machine(Kind))>::type;

inline bool goes_direct(const Channel& channel, const Collective& call) {
  return !RelayedBcast::pays_off(channel, call) && !RelayedFold::pays_off(channel, call) &&
         !SlicedFold::pays_off(channel, call);
}

// Gives `use` a function that makes the machine from the call's arguments.
void dispatch(Channel& channel, const Collective& call, auto use) {
  const auto choose = [&]<class Machine>(std::type_identity<Machine>) {
    use([&](const Collective& arguments) { return Machine(channel, arguments); });
  };
  if (RelayedBcast::pays_off(channel, call)) return choose(the<RelayedBcast>);
  if (RelayedFold::pays_off(channel, call)) return choose(the<RelayedFold>);
  if (SlicedFold::pays_off(channel, call)) return choose(the<SlicedFold>);
  std::visit(choose, direct_machine(call.op));
}

}  // namespace copse::coll::shm
