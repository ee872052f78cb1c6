! Sums through one of Fortran's three bindings, blocking, nonblocking and persistent.
program sums
#include "binding.inc"
  integer, parameter :: length = 100000
  integer :: rank, ranks, code, round, which
  logical :: done
  double precision, asynchronous :: values(length)
  integer :: best(2)
  HANDLE(MPI_Request) :: requests(2)

  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)

  call MPI_Comm_set_name(MPI_COMM_WORLD, 'everyone', code)
  call MPI_Pcontrol(0)
  call MPI_Barrier(MPI_COMM_WORLD, code)
  call MPI_Pcontrol(1)

  values = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, values, length, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, code)
  call check(1)
  best = [rank, rank]
  call MPI_Allreduce(MPI_IN_PLACE, best, 1, MPI_2INTEGER, MPI_MAXLOC, MPI_COMM_WORLD, code)
  if (any(best /= ranks - 1)) error stop 'a wrong MPI_MAXLOC'
  call MPI_Barrier(MPI_COMM_WORLD, code)

  values = 2 * (rank + 1)
  call MPI_Ibarrier(MPI_COMM_WORLD, requests(2), code)
  call MPI_Iallreduce(MPI_IN_PLACE, values, length, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, &
                      requests(1), code)
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE, code)
  call check(2)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)

  call MPI_Allreduce_init(MPI_IN_PLACE, values, length, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, &
                          MPI_INFO_NULL, requests(1), code)
  call MPI_Barrier_init(MPI_COMM_WORLD, MPI_INFO_NULL, requests(2), code)
  do round = 1, 4
    values = round * (rank + 1)
    call MPI_Start(requests(1), code)
    done = round /= 2
    do while (.not. done)
      call MPI_Test(requests(1), done, MPI_STATUS_IGNORE, code)
    end do
    if (round == 1) call MPI_Wait(requests(1), MPI_STATUS_IGNORE, code)
    if (round == 3) call MPI_Waitany(1, requests, which, MPI_STATUS_IGNORE, code)
    if (round == 4) call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, code)
    call check(round)
  end do
  values = rank + 1
  call MPI_Startall(2, requests, code)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)
  call check(1)
  call MPI_Request_free(requests(1), code)
  call MPI_Request_free(requests(2), code)
  call MPI_Finalize(code)

contains

  subroutine check(factor)
    integer, intent(in) :: factor
    if (code /= MPI_SUCCESS .or. any(values /= factor * ranks * (ranks + 1) / 2)) error stop 'a wrong sum'
  end subroutine

end program
