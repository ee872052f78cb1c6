// The part of entry_list.h that has the functions which make intracommunicators. The types are
// those of the arguments between the parent and the result.
#pragma once

// clang-format off
#define COPSE_CONSTRUCTORS(X)                                                                      \
  X(MPI_Comm_dup, 2, NOTHING, Constructor<Birth::duplicate>::blocking)                             \
  X(MPI_Comm_dup_with_info, 3, NOTHING, Constructor<Birth::duplicate, MPI_Info>::blocking)         \
  X(MPI_Comm_idup, 2, REQUEST, Constructor<Birth::pending_duplicate>::nonblocking)                 \
  X(MPI_Comm_idup_with_info, 3, REQUEST, Constructor<Birth::pending_duplicate, MPI_Info>::nonblocking) \
  X(MPI_Comm_create, 3, NOTHING, Constructor<Birth::subset, MPI_Group>::blocking)                  \
  X(MPI_Comm_split, 4, NOTHING, Constructor<Birth::subset, int, int>::blocking)                    \
  X(MPI_Comm_split_type, 5, NOTHING, Constructor<Birth::subset, int, int, MPI_Info>::blocking)     \
  X(MPI_Cart_create, 6, NOTHING, Constructor<Birth::subset, int, Address, Address, int>::blocking) \
  X(MPI_Cart_sub, 3, NOTHING, Constructor<Birth::subset, Address>::blocking)                       \
  X(MPI_Graph_create, 6, NOTHING, Constructor<Birth::subset, int, Address, Address, int>::blocking) \
  X(MPI_Dist_graph_create, 9, NOTHING,                                                             \
    Constructor<Birth::subset, int, Address, Address, Address, Address, MPI_Info, int>::graph)     \
  X(MPI_Dist_graph_create_adjacent, 10, NOTHING,                                                   \
    Constructor<Birth::subset, int, Address, Address, int, Address, Address, MPI_Info, int>::blocking) \
  X(MPI_Comm_create_group, 4, NOTHING, Constructor<Birth::by_members, MPI_Group, int>::blocking)   \
  X(MPI_Intercomm_merge, 3, NOTHING, Constructor<Birth::by_members, int>::blocking)

// In Fortran all those arguments are addresses, so their number is enough.
#define COPSE_MPICH_FORTRAN_CONSTRUCTORS(X)                                                        \
  X(mpi_comm_dup_f08_, 3, NOTHING, fortran::Constructor<Birth::duplicate, 0>::blocking)            \
  X(mpi_comm_dup_with_info_f08_, 4, NOTHING, fortran::Constructor<Birth::duplicate, 1>::blocking)  \
  X(mpi_comm_idup_f08_, 4, NOTHING, fortran::Constructor<Birth::pending_duplicate, 0>::nonblocking) \
  X(mpi_comm_idup_with_info_f08_, 5, NOTHING, fortran::Constructor<Birth::pending_duplicate, 1>::nonblocking) \
  X(mpi_comm_create_f08_, 4, NOTHING, fortran::Constructor<Birth::subset, 1>::blocking)            \
  X(mpi_comm_split_f08_, 5, NOTHING, fortran::Constructor<Birth::subset, 2>::blocking)             \
  X(mpi_comm_split_type_f08_, 6, NOTHING, fortran::Constructor<Birth::subset, 3>::blocking)        \
  X(mpi_cart_create_f08_, 7, NOTHING, fortran::Constructor<Birth::subset, 4>::blocking)            \
  X(mpi_cart_sub_f08_, 4, NOTHING, fortran::Constructor<Birth::subset, 1>::blocking)               \
  X(mpi_graph_create_f08_, 7, NOTHING, fortran::Constructor<Birth::subset, 4>::blocking)           \
  X(mpi_dist_graph_create_f08_, 10, NOTHING, fortran::Constructor<Birth::subset, 7>::blocking)     \
  X(mpi_dist_graph_create_adjacent_f08_, 11, NOTHING, fortran::Constructor<Birth::subset, 8>::blocking) \
  X(mpi_comm_create_group_f08_, 5, NOTHING, fortran::Constructor<Birth::by_members, 2>::blocking)  \
  X(mpi_intercomm_merge_f08_, 4, NOTHING, fortran::Constructor<Birth::by_members, 1>::blocking)
// clang-format on
