// When the shim begins and ends. Both are collective over the job.
//
// It begins in MPI_Init, and ends in MPI_Finalize. Once a session has made a communicator of all
// ranks, it serves sessions too. It then begins there at the latest, and lasts until the last
// session has been closed.
//
// These functions are thread-safe. A bad setting ends the process.
#pragma once

#include <mpi.h>

namespace copse::pmpi::lifetime {

void after_init() noexcept;
void before_finalize();
void after_finalize();

void after_session_init();
void before_session_finalize();
// Collective over the new communicator.
void after_create_from_group(MPI_Comm comm);

}  // namespace copse::pmpi::lifetime
