#pragma once

#include <mpi.h>

#include <optional>

#include "copse/neighbors.hpp"

namespace copse::pmpi {

// This rank's neighbours, or nothing if the communicator has no topology.
std::optional<Neighbors> read_topology(MPI_Comm comm);

}  // namespace copse::pmpi
