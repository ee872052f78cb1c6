#pragma once

#include <stdbool.h>

// The preload defines functions that the MPI may lack, and some programs call whichever they find:
// mpi4py takes the large-count forms, which Open MPI does not have. This gives the function to use
// in the MPI's place.
void* copse_stand_in(const char* name, bool is_open_mpi);
