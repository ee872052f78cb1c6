! Makes the calls that have arrays of counts, in their nonblocking and persistent forms, on two
! ranks. Open MPI 5's bindings write into the requests of those.
program arrays
#include "binding.inc"
  integer, parameter :: ones(2) = 1, places(2) = [0, 1], in_bytes(2) = [0, 4], forms = 5
  integer, asynchronous :: given(2), got(2, forms)
  integer :: rank, code, round
  HANDLE(MPI_Comm) :: world
  HANDLE(MPI_Datatype) :: integers(2)
  HANDLE(MPI_Request) :: requests(forms)

  call MPI_Init(code)
  world = MPI_COMM_WORLD
  integers = MPI_INTEGER
  call MPI_Comm_rank(world, rank, code)
  given = 10 * rank + [1, 2]

  do round = 1, 50
    got = 0
    call MPI_Ialltoallw(given, ones, in_bytes, integers, got(1, 1), ones, in_bytes, integers, world, requests(1), code)
    call MPI_Ialltoallv(given, ones, places, MPI_INTEGER, got(1, 2), ones, places, MPI_INTEGER, world, requests(2), code)
    call MPI_Iallgatherv(given, 1, MPI_INTEGER, got(1, 3), ones, places, MPI_INTEGER, world, requests(3), code)
    call MPI_Iscatterv(given, ones, places, MPI_INTEGER, got(1, 4), 1, MPI_INTEGER, 1, world, requests(4), code)
    call MPI_Ireduce_scatter(given, got(1, 5), ones, MPI_INTEGER, MPI_SUM, world, requests(5), code)
    call wait_and_check()

    got = 0
    call MPI_Alltoallw_init(given, ones, in_bytes, integers, got(1, 1), ones, in_bytes, integers, world, &
                            MPI_INFO_NULL, requests(1), code)
    call MPI_Alltoallv_init(given, ones, places, MPI_INTEGER, got(1, 2), ones, places, MPI_INTEGER, world, &
                            MPI_INFO_NULL, requests(2), code)
    call MPI_Allgatherv_init(given, 1, MPI_INTEGER, got(1, 3), ones, places, MPI_INTEGER, world, &
                             MPI_INFO_NULL, requests(3), code)
    call MPI_Scatterv_init(given, ones, places, MPI_INTEGER, got(1, 4), 1, MPI_INTEGER, 1, world, &
                           MPI_INFO_NULL, requests(4), code)
    call MPI_Reduce_scatter_init(given, got(1, 5), ones, MPI_INTEGER, MPI_SUM, world, &
                                 MPI_INFO_NULL, requests(5), code)
    call MPI_Startall(forms, requests, code)
    call wait_and_check()
    call free_all()
  end do
  call check_for_leak()
  call MPI_Finalize(code)

contains

  ! A binding converts the arrays of datatypes, and that memory must come back.
  subroutine check_for_leak()
    use iso_c_binding
    type, bind(c) :: heap
      integer(c_size_t) :: before(7), used_bytes, after(2)
    end type
    interface
      type(heap) function mallinfo2() bind(c)
        import heap
      end function
    end interface
    integer, parameter :: rounds = 5000
    type(heap) :: early, late
    do round = 1, 2 * rounds
      if (round == rounds) early = mallinfo2()
      call MPI_Alltoallw_init(given, ones, in_bytes, integers, got(1, 1), ones, in_bytes, integers, world, &
                              MPI_INFO_NULL, requests(1), code)
      call MPI_Request_free(requests(1), code)
    end do
    late = mallinfo2()
    if (late%used_bytes - early%used_bytes > 16 * rounds) error stop 'a leak'
  end subroutine

  subroutine wait_and_check()
    call MPI_Waitall(forms, requests, MPI_STATUSES_IGNORE, code)
    if (any(reshape(got, [2 * forms]) /= [1 + rank, 11 + rank, 1 + rank, 11 + rank, 1, 11, 11 + rank, 0, &
                                          12 + 2 * rank, 0])) error stop 'a wrong result'
  end subroutine

  subroutine free_all()
    integer :: form
    do form = 1, forms
      call MPI_Request_free(requests(form), code)
    end do
  end subroutine

end program
