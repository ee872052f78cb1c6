// The choices for one collective call on which all of its ranks agree.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "collectives.hpp"
#include "communicator.hpp"
#include "dice.hpp"
#include "reduction.hpp"

namespace copse::test {

// A block's length: mostly short, and otherwise mostly near a size where protocols or algorithms
// change. A rank has to model a block from every rank, so blocks shrink as ranks are added.
inline int random_bytes(Dice& dice, int ranks) {
  const int most = 1600 * 1024 / std::max(ranks, 4);
  const int roll = dice.below(100);
  if (roll < 6) return 0;
  if (roll < 40) return dice.between(1, 48);
  if (roll < 58) return dice.between(48, 72);
  if (roll < 78) return dice.between(1, std::min(most, 4096));
  if (roll < 82) return dice.between(1, most);
  const int threshold = dice.among({8, 8, 16, 16, 64, 128}) * 1024;
  const int sharers = dice.one_in(3) || threshold > most ? ranks : 1;
  return std::max(0, threshold / sharers + dice.among({-64, -8, -1, 0, 0, 1, 8, 64}));
}

inline bool is_set(const char* setting) {
  const char* const value = std::getenv(setting);
  return value != nullptr && std::string_view(value) == "1";
}

// Whether the job has promised copse that its operators are element-wise.
inline bool may_cut_vectors() { return is_set("COPSE_ELEMENTWISE"); }

// The check holds a program to the standard, which allows a receive no spare room.
inline bool may_take_liberties() { return !is_set("COPSE_CHECK"); }

// Over the MPI's transport, copse runs requests between nodes only with MPI_THREAD_MULTIPLE.
inline bool may_pass_on_requests() {
  int level = MPI_THREAD_SINGLE;
  MPI_Query_thread(&level);
  const char* const transport = std::getenv("COPSE_TRANSPORT");
  return level != MPI_THREAD_MULTIPLE && transport != nullptr &&
         transport == std::string_view("mpi");
}

struct Plan {
  Plan(std::uint64_t call_seed, const Communicator& comm, Form call_form)
      : seed(call_seed), form(call_form) {
    Dice dice(seed);
    const std::size_t ordinary = collectives_without_topology;
    const bool among_neighbours = comm.has_topology && !dice.one_in(3);
    collective = collectives[among_neighbours ? ordinary + dice.below(collectives.size() - ordinary)
                                              : dice.below(ordinary)];
    root = dice.below(comm.size);
    if (collective.reduces)
      reduction = random_reduction(dice, form == Form::blocking && !may_cut_vectors());
    element_bytes = collective.reduces ? reduction.type.size() : dice.pick(element_sizes);
    grain = dice.among({1, 1, 1, 2, 6});
    grains = divide_up(random_bytes(dice, comm.size), element_bytes * grain);
    uneven = (collective.shape != Shape::adjacent || collective.kind == Kind::reduce_scatter) &&
             !dice.one_in(6);
    in_place = !among_neighbours && collective.kind != Kind::bcast && dice.one_in(3);
    passed_on = form != Form::blocking && (reduction.user_defined || may_pass_on_requests());
    // In place, an allgather or alltoall has no count but that of its receive.
    has_spare_room = dice.one_in(5) && may_take_liberties() && !collective.reduces &&
                     collective.kind != Kind::bcast && (!in_place || collective.flow != Flow::all);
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

  // In elements, of a rank's receive block for what comes from `origin`. The ranks of an allgather
  // agree on it, and an empty block has no room.
  int room(int rank, Origin origin) const {
    const int sent = length(origin);
    if (!has_spare_room || sent == 0) return sent;
    if (collective.shape == Shape::adjacent) origin = {};
    Dice dice(mix(mix(mix(seed + 3, is_allgather() ? 0 : rank), origin.rank), origin.block));
    return sent + dice.among({0, 1, grain, sent, dice.between(1, 100)});
  }

  bool is_allgather() const { return collective.flow == Flow::all && !collective.personal; }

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
  bool has_spare_room = false;
  bool passed_on = false;  // By copse to the MPI, whose faults must not fail the test.
};

// Legal calls that MPICH 4.0, MPICH 5.0 or Open MPI 5.0 gets wrong.
inline bool trips_an_mpi(const Plan& plan) {
  // Open MPI takes two null buffers for aliases, and skips a call only where its count is zero.
  if (plan.grains == 0) return true;
  // MPICH 4.0 cuts a nonblocking bcast of padded pairs in the wrong places.
  if (plan.collective.kind == Kind::bcast && !std::has_single_bit<unsigned>(plan.element_bytes))
    return true;
  // Each MPI has faults in some other requests, such as a persistent allgather's second start.
  if (!plan.reduction.user_defined)
    return plan.collective.kind != Kind::barrier && plan.collective.kind != Kind::bcast;
  const Type& type = plan.reduction.type;
  // Open MPI overruns its scratch memory if the data starts at an offset.
  if (type.map[0] != 0) return true;
  // MPICH 4.0 copies between overlapping blocks.
  if (plan.uneven && plan.in_place) return true;
  // MPICH's non-commutative reduce_scatter overruns its buffers if the type has gaps.
  return plan.collective.personal && type.extent != plan.element_bytes;
}

inline Plan random_plan(std::uint64_t seed, const Communicator& comm, Form form) {
  for (;; ++seed) {
    Plan plan(mix(seed, 0), comm, form);
    if (!plan.passed_on || !trips_an_mpi(plan)) return plan;
  }
}

}  // namespace copse::test
