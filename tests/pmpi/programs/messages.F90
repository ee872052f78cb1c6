! Two ranks swap 12 bytes, and write them to a file.
program messages
#include "binding.inc"
  HANDLE(MPI_Request) :: request
  HANDLE(MPI_File) :: file
  integer :: rank, code
  integer, asynchronous :: mine(3), theirs(3)

  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  mine = rank
  call MPI_Irecv(theirs, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, request, code)
  call MPI_Send(mine, 3, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  if (any(theirs /= 1 - rank)) error stop 'a wrong message'
  call MPI_File_open(MPI_COMM_WORLD, 'written', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, code)
  call MPI_File_write_at(file, int(12 * rank, MPI_OFFSET_KIND), mine, 3, MPI_INTEGER, MPI_STATUS_IGNORE, code)
  call MPI_File_close(file, code)
  call MPI_Finalize(code)
end program
