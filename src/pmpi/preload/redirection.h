// Leads to copse some calls that a library makes by their PMPI_ names, which no preload takes. It
// points that library's own reference to PMPI_Wait, say, at the preload's MPI_Wait.
//
// Fortran's bindings convert handles, statuses and sentinels such as MPI_IN_PLACE, and then call
// the C function: those of Open MPI, and `use mpi_f08` of the MPICH family, by its PMPI_ name. All
// their calls are redirected, so the conversions stay the MPI's, whatever compiler it was built
// for.
//
// Under the standard's binary interface the MPI cannot call back for a request of copse's. There
// every library's calls on requests are redirected. If a tool has such a function too, that
// cannot be done, and the MPI runs the job.
#pragma once

#include "pmpi/preload/elf_object.h"

// For the libraries that have been loaded since the last call, which must have been relocated.
// `library` is the preload.
void copse_redirect(const struct ElfObject* library);
