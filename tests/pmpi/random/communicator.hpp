// A communicator, and what the model needs to know about it.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string>
#include <vector>

#include "handle.hpp"

namespace copse::test {

// Where a received block comes from: a rank, or MPI_PROC_NULL, and one of that rank's send blocks.
struct Origin {
  int rank;
  int block;
};

// Of this rank.
struct Neighbours {
  std::vector<Origin> sources;
  std::vector<int> destinations;
};

// One dimension of a Cartesian topology.
struct Axis {
  int size;
  bool is_periodic;
};

struct Communicator {
  // A rank that a constructor has left out takes a duplicate of MPI_COMM_SELF. So every rank has
  // some communicator for each step of a program.
  Communicator(Handle<MPI_Comm> made, std::string how)
      : handle(std::move(made)), name(std::move(how)), is_member(*handle != MPI_COMM_NULL) {
    if (!is_member) {
      handle = construct(MPI_Comm_free, MPI_Comm_dup, MPI_COMM_SELF);
      name = "self in place of " + name;
    }
    MPI_Comm_rank(*handle, &rank);
    MPI_Comm_size(*handle, &size);
  }

  Handle<MPI_Comm> handle;
  std::string name;
  bool is_member;
  int rank = 0;
  int size = 0;
  bool has_topology = false;
  std::vector<Axis> axes;  // Empty unless the topology is Cartesian.
  Neighbours neighbours;
};

// Calls one of MPI's constructors, whose result may be MPI_COMM_NULL.
Handle<MPI_Comm> new_comm(auto constructor, auto... arguments) {
  const auto free = [](MPI_Comm* comm) {
    return *comm != MPI_COMM_NULL ? MPI_Comm_free(comm) : MPI_SUCCESS;
  };
  return construct(+free, constructor, arguments...);
}

// MPIs refuse a null array even where it is empty.
template <class T>
const T* array_of(const std::vector<T>& items) {
  static const T none{};
  return items.empty() ? &none : items.data();
}

}  // namespace copse::test
