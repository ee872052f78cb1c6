! Makes a communicator with each constructor of one of Fortran's bindings, and sums over it.
program children
#include "binding.inc"
  integer :: rank, code
  HANDLE(MPI_Comm) :: world, child, parent, bridge
  HANDLE(MPI_Group) :: both
  HANDLE(MPI_Request) :: request

  call MPI_Init(code)
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank, code)
  call MPI_Comm_group(world, both, code)

  call MPI_Comm_dup(world, child, code)
  call check()
  call MPI_Comm_dup_with_info(world, MPI_INFO_NULL, child, code)
  call check()
  call MPI_Comm_idup(world, child, request, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  call check()
  call MPI_Comm_create(world, both, child, code)
  call check()
  call MPI_Comm_create_group(world, both, 7, child, code)
  call check()
  call MPI_Comm_split(world, 0, -rank, child, code)
  call check()
  call MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, child, code)
  call check()
  call MPI_Cart_create(world, 2, [2, 1], [.true., .false.], .false., parent, code)
  call MPI_Cart_sub(parent, [.true., .false.], child, code)
  call check()
  child = parent
  call check()
  call MPI_Graph_create(world, 2, [1, 2], [1, 0], .false., child, code)
  call check()
  call MPI_Dist_graph_create(world, 1, [rank], [1], [1 - rank], [1], MPI_INFO_NULL, .false., child, code)
  call check()
  call MPI_Dist_graph_create_adjacent(world, 1, [1 - rank], [1], 1, [1 - rank], [1], MPI_INFO_NULL, &
                                      .false., child, code)
  call check()
  call MPI_Intercomm_create(MPI_COMM_SELF, 0, world, 1 - rank, 0, bridge, code)
  call MPI_Intercomm_merge(bridge, rank == 0, child, code)
  call check()

  call MPI_Comm_free(bridge, code)
  call MPI_Group_free(both, code)
  call MPI_Finalize(code)

contains

  subroutine check()
    integer, asynchronous :: total(1)
    total = rank + 1
    call MPI_Iallreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, child, request, code)
    call MPI_Wait(request, MPI_STATUS_IGNORE, code)
    if (total(1) /= 3) error stop 'a wrong sum'
    call MPI_Comm_free(child, code)
  end subroutine

end program
