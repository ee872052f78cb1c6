// The choices for one collective call on which all of its ranks agree.
#pragma once

#include <algorithm>
#include <cstdint>

#include "collectives.hpp"
#include "communicator.hpp"
#include "dice.hpp"
#include "reduction.hpp"

namespace copse::test {

// Mostly short, and otherwise mostly near a size where protocols or algorithms change.
inline int random_bytes(Dice& dice, int ranks) {
  const int roll = dice.below(100);
  if (roll < 6) return 0;
  if (roll < 40) return dice.between(1, 48);
  if (roll < 58) return dice.between(48, 72);
  if (roll < 78) return dice.between(1, 4096);
  if (roll < 82) return dice.between(1, 400 * 1024);
  const int threshold = dice.among({8, 8, 16, 16, 64, 128}) * 1024;
  const int sharers = dice.one_in(3) ? ranks : 1;
  return threshold / sharers + dice.among({-64, -8, -1, 0, 0, 1, 8, 64});
}

struct Plan {
  Plan(std::uint64_t call_seed, const Communicator& comm, Form call_form)
      : seed(call_seed), form(call_form) {
    Dice dice(seed);
    const std::size_t ordinary = collectives_without_topology;
    const bool among_neighbours = comm.topology != Topology::none && !dice.one_in(3);
    collective = collectives[among_neighbours ? ordinary + dice.below(collectives.size() - ordinary)
                                              : dice.below(ordinary)];
    root = dice.below(comm.size);
    if (collective.reduces) reduction = random_reduction(dice);
    element_bytes = collective.reduces ? reduction.type.size() : dice.pick(element_sizes);
    grain = dice.among({1, 1, 1, 2, 6});
    grains = divide_up(random_bytes(dice, comm.size), element_bytes * grain);
    uneven = (collective.shape != Shape::adjacent || collective.kind == Kind::reduce_scatter) &&
             !dice.one_in(6);
    in_place = !among_neighbours && collective.kind != Kind::bcast && dice.one_in(3);
    passed_on = (form != Form::blocking && reduction.user_defined) ||
                (form == Form::nonblocking && !comm.introduced);
  }

  // In elements, of one of a rank's send blocks.
  int length(Origin origin) const {
    if (!uneven) return grains * grain;
    if (collective.reduces) origin.rank = 0;
    // An exchange in place receives from a peer as much as it sends there.
    if (in_place && collective.personal && origin.rank > origin.block) {
      std::swap(origin.rank, origin.block);
    }
    Dice dice(mix(mix(~seed, origin.rank), origin.block));
    return dice.among({0, grains, dice.between(0, grains), dice.between(0, 3)}) * grain;
  }

  bool in_place_at(int rank) const {
    if (collective.flow == Flow::from_root || collective.flow == Flow::to_root) {
      return in_place && rank == root;
    }
    const Kind kind = collective.kind;
    const bool ranks_may_differ =
        kind == Kind::scan || kind == Kind::exscan || kind == Kind::reduce_scatter;
    return in_place && (!ranks_may_differ || mix(seed + 1, rank) % 4 != 0);
  }

  std::uint64_t seed;
  Form form;
  Collective collective{};
  int root = 0;
  Reduction reduction{};
  int element_bytes = 0;
  int grain = 0;  // Divides every length, so that a type of several elements fits uneven blocks.
  int grains = 0;
  bool uneven = false;
  bool in_place = false;
  bool passed_on = false;  // By copse to the MPI, whose faults must not fail the test.
};

// Legal calls that MPICH 4.0, MPICH 5.0 or Open MPI 5.0 gets wrong.
inline bool trips_an_mpi(const Plan& plan) {
  const Collective& what = plan.collective;
  // Both hang if an empty type meets a count of 0. Open MPI takes two null buffers for aliases.
  if (plan.grains == 0 || (plan.uneven && !what.reduces)) return true;
  if (what.reduces) {
    const Reduction& reduction = plan.reduction;
    // MPICH 4.0 compares them as signed, and Open MPI gets narrow sums wrong.
    if (reduction.is_unsigned) return true;
    // Open MPI overruns its scratch memory if the data starts at an offset.
    if (reduction.type.map[0] != 0) return true;
    // MPICH 4.0 copies between overlapping blocks.
    if (plan.uneven && plan.in_place) return true;
    // MPICH's non-commutative reduce_scatter overruns its buffers if the type has gaps.
    return what.personal && reduction.user_defined && reduction.type.extent != plan.element_bytes;
  }
  // Open MPI's local copy and MPICH 5.0's igather and iscatter corrupt long derived types.
  if (plan.grains * plan.grain * plan.element_bytes > 4096) return true;
  return plan.element_bytes == 1 ||           // Open MPI misreads a stride of -1 byte.
         plan.element_bytes == 12 ||          // MPICH 4.0 reports mixed signatures as truncated,
         (plan.in_place && what.personal) ||  // and exchanges in place too.
         what.kind == Kind::allgatherv ||     // It misplaces blocks.
         what.flow == Flow::neighbours;       // Both mismatch repeated neighbours.
}

inline Plan random_plan(std::uint64_t seed, const Communicator& comm, Form form) {
  for (;; ++seed) {
    Plan plan(mix(seed, 0), comm, form);
    if (!plan.passed_on || !trips_an_mpi(plan)) return plan;
  }
}

}  // namespace copse::test
