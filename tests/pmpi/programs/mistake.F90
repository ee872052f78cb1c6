! Two ranks disagree about a length, and learn of it from each call that completes several requests.
program mistake
#include "binding.inc"
#ifdef WITH_mpi_f08
#define ERROR_OF(which) statuses(which)%MPI_ERROR
  type(MPI_Status) :: statuses(2)
  type(MPI_Request) :: requests(2)
  type(MPI_Comm) :: comm
#else
#define ERROR_OF(which) statuses(MPI_ERROR, which)
  integer :: statuses(MPI_STATUS_SIZE, 2), requests(2), comm
#endif
  integer :: rank, code, completed, indices(2)
  integer, asynchronous :: values(2)
  logical :: done

  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)

  call disagree()
  call MPI_Waitall(2, requests, statuses, code)
  call check('MPI_Waitall', 2)
  if (ERROR_OF(1) /= MPI_SUCCESS) error stop 'an error for the null request'

  call disagree()
  done = .false.
  do while (.not. done .and. code == MPI_SUCCESS)  ! on an error, MPICH's wrapper sets no flag
    call MPI_Testall(2, requests, done, statuses, code)
  end do
  call check('MPI_Testall', 2)

  call disagree()
  call MPI_Waitsome(2, requests, completed, indices, statuses, code)
  call check('MPI_Waitsome', 1)

  call disagree()
  completed = 0
  do while (completed == 0)
    call MPI_Testsome(2, requests, completed, indices, statuses, code)
  end do
  call check('MPI_Testsome', 1)

  call disagree()
#ifdef WITH_mpi_f08
  MPI_STATUSES_IGNORE(1)%MPI_ERROR = -1
#endif
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)
  if (code /= MPI_ERR_IN_STATUS) error stop 'no MPI_ERR_IN_STATUS without statuses'
#ifdef WITH_mpi_f08
  if (MPI_STATUSES_IGNORE(1)%MPI_ERROR /= -1) error stop 'MPI_STATUSES_IGNORE has been written to'
#endif
  call MPI_Finalize(code)

contains

  subroutine disagree()
    integer :: round
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, code)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, code)
    values = 0
    ! A communicator's first calls do not use shared memory, where both ranks see the mistake.
    do round = 1, 10
      call MPI_Allreduce(MPI_IN_PLACE, values, 2, MPI_INTEGER, MPI_SUM, comm, code)
    end do
    requests(1) = MPI_REQUEST_NULL
    call MPI_Iallreduce(MPI_IN_PLACE, values, 1 + rank, MPI_INTEGER, MPI_SUM, comm, requests(2), code)
    ERROR_OF(1) = -1
    ERROR_OF(2) = -1
  end subroutine

  subroutine check(name, failed)
    character(*), intent(in) :: name
    integer, intent(in) :: failed
    integer :: error_class
    if (code /= MPI_ERR_IN_STATUS) error stop 'no MPI_ERR_IN_STATUS from ' // name
    call MPI_Error_class(ERROR_OF(failed), error_class, code)
    if (error_class /= MPI_ERR_TRUNCATE) error stop 'a wrong status from ' // name
  end subroutine

end program
