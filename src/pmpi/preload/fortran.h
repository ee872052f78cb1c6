// Leads Fortran's calls to copse.
//
// An MPI's Fortran bindings convert handles, statuses and sentinels such as MPI_IN_PLACE, and then
// call the C function. Those of Open MPI, and `use mpi_f08` of the MPICH family, call it by its
// PMPI_ name, which no preload takes. So copse points those libraries' own references to PMPI_Bcast
// and the rest at its MPI_Bcast. The conversions stay the MPI's, whatever compiler it was built for.
#pragma once

#include "pmpi/preload/elf_object.h"

// Does so in all loaded libraries. They must have been relocated.
void copse_redirect_fortran(const struct ElfObject* preload);
