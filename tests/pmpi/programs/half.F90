! The Fortran half of two_languages.c. Each routine sums or waits on MPI_COMM_WORLD.
subroutine sum_in_fortran(value) bind(c)
#include "binding.inc"
  integer :: value, code
  call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
end subroutine

subroutine start_in_fortran(value, number) bind(c)
#include "binding.inc"
  integer, asynchronous :: value
  integer :: number, code
  HANDLE(MPI_Request) :: request
  call MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request, code)
  number = NUMBER(request)
end subroutine

subroutine wait_in_fortran(number) bind(c)
#include "binding.inc"
  integer :: number, code
  HANDLE(MPI_Request) :: request
  NUMBER(request) = number
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  number = NUMBER(request)
end subroutine
