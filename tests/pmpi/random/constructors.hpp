// Random communicators, by each of MPI's constructors. All ranks of the parent roll the same dice.
#pragma once

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "communicator.hpp"
#include "dice.hpp"
#include "failure.hpp"
#include "support/mpi4.hpp"
#include "topologies.hpp"

namespace copse::test {

// Above the tags of a program's messages, with which Open MPI would mix up those of create_group.
constexpr int first_constructor_tag = 30'000;

// A duplicate has its parent's topology.
inline Communicator as_duplicate(const Communicator& parent, Handle<MPI_Comm> handle,
                                 const char* constructor) {
  Communicator copy = parent;
  copy.handle = std::move(handle);
  copy.name = fmt::format("{} of {}", constructor, parent.name);
  return copy;
}

inline Handle<MPI_Info> random_info(Dice& dice) {
  if (dice.one_in(2)) return predefined<MPI_Info>(MPI_INFO_NULL);
  auto info = construct(MPI_Info_free, MPI_Info_create);
  MPI_Info_set(*info, "mpi_assert_no_any_tag", "true");
  return info;
}

inline Communicator comm_dup(Dice& dice, const Communicator& parent) {
  if (dice.one_in(2)) return as_duplicate(parent, new_comm(MPI_Comm_dup, *parent.handle), "dup");
  return as_duplicate(parent, new_comm(MPI_Comm_dup_with_info, *parent.handle, *random_info(dice)),
                      "dup_with_info");
}

// Ranks complete it by different calls, and on different sides of a barrier on the parent.
inline Communicator comm_idup(Dice& dice, const Communicator& parent) {
  const bool takes_info = dice.one_in(2) && has_mpi4();
  const bool has_barrier = dice.one_in(2);
  const Handle<MPI_Info> info = random_info(dice);
  Dice own(mix(dice.bits(), parent.rank));
  const auto duplicate = [&](MPI_Comm* made) {
    MPI_Request request = MPI_REQUEST_NULL;
    takes_info ? MPI_Comm_idup_with_info(*parent.handle, *info, made, &request)
               : MPI_Comm_idup(*parent.handle, made, &request);
    const bool is_barrier_first = own.one_in(2);
    if (has_barrier && is_barrier_first) MPI_Barrier(*parent.handle);
    // NOLINTBEGIN(*MPI-Checker): it does not know MPI_Comm_idup
    for (int result = 0; request != MPI_REQUEST_NULL; sched_yield()) {
      switch (own.below(4)) {
        case 0: MPI_Wait(&request, MPI_STATUS_IGNORE); break;
        case 1: MPI_Waitany(1, &request, &result, MPI_STATUS_IGNORE); break;
        default: MPI_Test(&request, &result, MPI_STATUS_IGNORE);
      }
    }
    // NOLINTEND(*MPI-Checker)
    if (has_barrier && !is_barrier_first) MPI_Barrier(*parent.handle);
  };
  return as_duplicate(parent, new_comm(duplicate), takes_info ? "idup_with_info" : "idup");
}

// Deals the parent's ranks to ordered parts, and now and then leaves some out.
class Partition {
 public:
  Partition(Dice& dice, const Communicator& parent, int parts) : parent_(parent), members_(parts) {
    const bool leaves_out = dice.one_in(3);
    for (const int rank : dice.order(parent.size)) {
      if (leaves_out && dice.one_in(3)) continue;
      const int part = dice.below(parts);
      if (rank == parent.rank) {
        colour_ = part;
        key_ = static_cast<int>(members_[part].size());
      }
      members_[part].push_back(rank);
    }
  }

  // This rank's part or MPI_UNDEFINED, and its rank in there.
  int colour() const { return colour_; }
  int key() const { return key_; }

  Handle<MPI_Group> group(int part) const {
    if (part == MPI_UNDEFINED || members_[part].empty())
      return predefined<MPI_Group>(MPI_GROUP_EMPTY);
    return construct(MPI_Group_free, MPI_Group_incl,
                     *construct(MPI_Group_free, MPI_Comm_group, *parent_.handle),
                     static_cast<int>(members_[part].size()), members_[part].data());
  }

  // Checks that a constructor has given this rank its place.
  Communicator adopt(Handle<MPI_Comm> handle, const char* constructor) const {
    Communicator made(std::move(handle), fmt::format("{} of {}", constructor, parent_.name));
    require(colour_ == MPI_UNDEFINED
                ? !made.is_member
                : made.is_member && made.rank == key_ && made.size == std::ssize(members_[colour_]),
            "the wrong members in " + made.name);
    return made;
  }

 private:
  const Communicator& parent_;
  std::vector<std::vector<int>> members_;
  int colour_ = MPI_UNDEFINED;
  int key_ = 0;
};

inline Communicator comm_split(Dice& dice, const Communicator& parent) {
  const Partition parts(dice, parent, dice.between(1, 2));
  return parts.adopt(new_comm(MPI_Comm_split, *parent.handle, parts.colour(), parts.key()),
                     "split");
}

inline Communicator comm_split_type(Dice& dice, const Communicator& parent) {
  const Partition parts(dice, parent, 1);
  const int type = parts.colour() == MPI_UNDEFINED ? parts.colour() : MPI_COMM_TYPE_SHARED;
  return {new_comm(MPI_Comm_split_type, *parent.handle, type, parts.key(), MPI_INFO_NULL),
          "split_type of " + parent.name};
}

// Either all ranks pass one group, or each passes that of its own part.
inline Communicator comm_create(Dice& dice, const Communicator& parent) {
  const bool is_one_group = dice.one_in(2);
  const Partition parts(dice, parent, is_one_group ? 1 : 2);
  const Handle<MPI_Group> group = parts.group(is_one_group ? 0 : parts.colour());
  return parts.adopt(new_comm(MPI_Comm_create, *parent.handle, *group), "create");
}

// Only the members call it, and each part repeats its call a different number of times. So the
// ranks of the parent have made different numbers of calls on it afterwards.
inline Communicator comm_create_group(Dice& dice, const Communicator& parent) {
  const Partition parts(dice, parent, dice.between(1, 2));
  const int tag = first_constructor_tag + dice.below(2);
  Dice of_part(mix(dice.bits(), parts.colour()));
  const Handle<MPI_Group> group = parts.group(parts.colour());
  Handle<MPI_Comm> made = predefined<MPI_Comm>(MPI_COMM_NULL);
  for (int left = of_part.between(1, 3); left > 0 && parts.colour() != MPI_UNDEFINED; --left) {
    made = new_comm(MPI_Comm_create_group, *parent.handle, *group, tag);
  }
  return parts.adopt(made, "create_group");
}

// Joins two sides of the parent in an intercommunicator, and merges that or a duplicate of it.
inline Communicator intercomm_merge(Dice& dice, const Communicator& parent) {
  if (parent.size == 1) return comm_dup(dice, parent);
  const std::vector<int> ranks = dice.order(parent.size);
  const int first_of_second_side = dice.between(1, parent.size - 1);
  const auto place = static_cast<int>(std::ranges::find(ranks, parent.rank) - ranks.begin());
  const int side = place < first_of_second_side ? 0 : 1;
  const int remote_leader = ranks[side == 0 ? first_of_second_side : 0];
  const Handle<MPI_Comm> local = new_comm(MPI_Comm_split, *parent.handle, side, place);
  Handle<MPI_Comm> inter = new_comm(MPI_Intercomm_create, *local, 0, *parent.handle, remote_leader,
                                    first_constructor_tag + 2);
  if (dice.one_in(3)) inter = new_comm(MPI_Comm_dup, *inter);
  const int high = dice.among({side, 1 - side, 0});
  return {new_comm(MPI_Intercomm_merge, *inter, high), "intercomm_merge of " + parent.name};
}

// Applies up to three constructors in turn, and frees the communicators in between. Each gets dice
// of its own, since parts of different sizes roll different numbers of times.
inline Communicator random_communicator(std::uint64_t seed, Communicator comm) {
  constexpr std::array constructors{comm_dup,
                                    comm_dup,
                                    comm_idup,
                                    comm_split,
                                    comm_split_type,
                                    comm_create,
                                    comm_create_group,
                                    intercomm_merge,
                                    cart_create,
                                    cart_sub,
                                    graph_create,
                                    dist_graph_create,
                                    dist_graph_create_adjacent};
  Dice dice(seed);
  for (int left = dice.among({1, 1, 1, 2, 3}); left > 0; --left) {
    whereabouts.activity = "making a communicator from " + comm.name;
    Dice for_constructor(dice.bits());  // NOLINT(misc-const-correctness): it is rolled
    comm = dice.pick(constructors)(for_constructor, comm);
  }
  return comm;
}

}  // namespace copse::test
