! Opens a program unit with the one of Fortran's three bindings that the build has named.
#if defined(WITH_mpi_f08)
#define HANDLE(kind) type(kind)
#define NUMBER(handle) handle%MPI_VAL
  use mpi_f08
#else
#define HANDLE(kind) integer
#define NUMBER(handle) handle
#endif
#if defined(WITH_mpi)
  use mpi
#endif
  implicit none
#ifdef WITH_mpif_h
  include 'mpif.h'
#endif
