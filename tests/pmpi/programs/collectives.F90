! Makes 23 calls on three ranks: each collective in place where it can be, some from MPI_BOTTOM,
! and some with an operator of its own.
module digits
  implicit none
contains

  ! Appends the right operand's decimal digits to the left one's, which does not commute.
#ifdef WITH_mpi_f08
  subroutine append(left_address, right_address, length, datatype)
    use mpi_f08
    use iso_c_binding
    type(c_ptr), value :: left_address, right_address
    integer :: length, i
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    if (datatype /= MPI_INTEGER) error stop 'the operator got another datatype'
    call c_f_pointer(left_address, left, [length])
    call c_f_pointer(right_address, right, [length])
#else
  subroutine append(left, right, length, datatype)
    use mpi
    integer :: length, datatype, left(length), right(length), i
    if (datatype /= MPI_INTEGER) error stop 'the operator got another datatype'
#endif
    do i = 1, length
      right(i) = left(i) * merge(10, 100, right(i) < 10) + right(i)
    end do
  end subroutine

end module

program collectives
  use digits
#include "binding.inc"
  integer, parameter :: ones(3) = 1, backwards(3) = [2, 1, 0], in_bytes(3) = [0, 4, 8]
  integer, asynchronous, volatile :: own, all(3), other(3)
  integer :: rank, code
  integer(MPI_ADDRESS_KIND) :: address(1)
  logical :: truth
  HANDLE(MPI_Comm) :: world, ring
  HANDLE(MPI_Datatype) :: at_own, integers(3)
  HANDLE(MPI_Op) :: appending
  HANDLE(MPI_Request) :: request

  call MPI_Init(code)
  world = MPI_COMM_WORLD
  integers = MPI_INTEGER
  call MPI_Comm_rank(world, rank, code)

  call MPI_Get_address(own, address(1), code)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, at_own, code)
  call MPI_Type_commit(at_own, code)
  call reset()
  call MPI_Bcast(MPI_BOTTOM, 1, at_own, 2, world, code)
  call check(own == 3, 'bcast')
  call reset()
  call MPI_Allgather(MPI_BOTTOM, 1, at_own, all, 1, MPI_INTEGER, world, code)
  call check_all([1, 2, 3], 'allgather from MPI_BOTTOM')
  call reset()
  call MPI_Iscatter(all, 1, MPI_INTEGER, MPI_BOTTOM, 1, at_own, 1, world, request, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  call check(own == 11 + rank, 'iscatter')

  call reset()
  if (rank == 0) then
    call MPI_Gather(MPI_IN_PLACE, 0, MPI_INTEGER, all, 1, MPI_INTEGER, 0, world, code)
    call check_all([1, 2, 3], 'gather')
    call MPI_Gatherv(MPI_IN_PLACE, 0, MPI_INTEGER, all, ones, backwards, MPI_INTEGER, 0, world, code)
    call check_all([3, 2, 3], 'gatherv')
    call MPI_Scatterv(all, ones, backwards, MPI_INTEGER, MPI_IN_PLACE, 0, MPI_INTEGER, 0, world, code)
    call MPI_Reduce(MPI_IN_PLACE, own, 1, MPI_INTEGER, MPI_SUM, 0, world, code)
    call check(own == 6, 'reduce')
  else
    call MPI_Gather(own, 1, MPI_INTEGER, all, 0, MPI_INTEGER, 0, world, code)
    call MPI_Gatherv(own, 1, MPI_INTEGER, all, ones, backwards, MPI_INTEGER, 0, world, code)
    own = 0
    call MPI_Scatterv(all, ones, backwards, MPI_INTEGER, own, 1, MPI_INTEGER, 0, world, code)
    call check(own == 1 + rank, 'scatterv')
    call MPI_Reduce(own, all, 1, MPI_INTEGER, MPI_SUM, 0, world, code)
  end if

  call reset()
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_INTEGER, all, 1, MPI_INTEGER, world, code)
  call check_all([1, 12, 23], 'allgather')
  call reset()
  call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_INTEGER, all, ones, backwards, MPI_INTEGER, world, code)
  call check_all([21, 12, 3], 'allgatherv')
  call reset()
  call MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INTEGER, all, 1, MPI_INTEGER, world, code)
  call check_all([1, 11, 21] + rank, 'alltoall')
  call reset()
  call MPI_Alltoallv(MPI_IN_PLACE, ones, backwards, MPI_INTEGER, all, ones, backwards, MPI_INTEGER, world, code)
  call check_all([23, 13, 3] - rank, 'alltoallv')
  call reset()
  call MPI_Alltoallw(MPI_IN_PLACE, ones, in_bytes, integers, all, ones, in_bytes, integers, world, code)
  call check_all([1, 11, 21] + rank, 'alltoallw')
  call reset()
  other = all
  call MPI_Ialltoallw(other, ones, in_bytes, integers, all, ones, in_bytes, integers, world, request, code)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  call check_all([1, 11, 21] + rank, 'ialltoallw')

  call reset()
  call MPI_Reduce_scatter(MPI_IN_PLACE, all, ones, MPI_INTEGER, MPI_SUM, world, code)
  call check(all(1) == 33 + 3 * rank, 'reduce_scatter')
  call reset()
  call MPI_Reduce_scatter_block(MPI_IN_PLACE, all, 1, MPI_INTEGER, MPI_MAX, world, code)
  call check(all(1) == 21 + rank, 'reduce_scatter_block')
  truth = rank == 1
  call MPI_Allreduce(MPI_IN_PLACE, truth, 1, MPI_LOGICAL, MPI_LOR, world, code)
  call check(truth, 'allreduce of a logical')

  call MPI_Op_create(append, .false., appending, code)
  call reset()
  call MPI_Allreduce(MPI_IN_PLACE, own, 1, MPI_INTEGER, appending, world, code)
  call check(own == 123, 'allreduce')
  call reset()
  call MPI_Scan(MPI_IN_PLACE, own, 1, MPI_INTEGER, appending, world, code)
  call check(own == 123 / 10**(2 - rank), 'scan')
  call reset()
  call MPI_Exscan(MPI_IN_PLACE, own, 1, MPI_INTEGER, appending, world, code)
  call check(rank == 0 .or. own == 123 / 10**(3 - rank), 'exscan')

  call MPI_Cart_create(world, 1, [3], [.true.], .false., ring, code)
  call reset()
  call MPI_Neighbor_allgather(own, 1, MPI_INTEGER, all, 1, MPI_INTEGER, ring, code)
  call check_all([1 + mod(rank + 2, 3), 1 + mod(rank + 1, 3), 10 * rank + 3], 'neighbor_allgather')
  other = own
  call MPI_Neighbor_alltoallv(other, ones, [0, 1], MPI_INTEGER, all, ones, [1, 0], MPI_INTEGER, ring, code)
  call check_all([1 + mod(rank + 1, 3), 1 + mod(rank + 2, 3), 10 * rank + 3], 'neighbor_alltoallv')
  call MPI_Barrier(ring, code)
  call MPI_Comm_free(ring, code)
  call MPI_Barrier(world, code)
  call MPI_Type_free(at_own, code)
  call MPI_Op_free(appending, code)
  call MPI_Finalize(code)

contains

  subroutine reset()
    own = 1 + rank
    all = 10 * rank + [1, 2, 3]
  end subroutine

  subroutine check(is_right, name)
    logical, intent(in) :: is_right
    character(*), intent(in) :: name
    if (code /= MPI_SUCCESS .or. .not. is_right) error stop 'a wrong ' // name
  end subroutine

  subroutine check_all(expected, name)
    integer, intent(in) :: expected(3)
    character(*), intent(in) :: name
    call check(.not. any(all /= expected), name)
  end subroutine

end program
