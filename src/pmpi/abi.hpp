// All that differs between the binary interfaces of MPI. The build names the header of one, which
// defines `Abi` with the members that are described here.
//
//   has_c_handles_in_fortran     Fortran's handles are C's, and its bindings pass through copse
//   may_hang_over_ucx_tcp        MPI_Finalize needs Finalization::settle if UCX has used TCP
//   mixes_up_graph_tags          see construct_distributed_graph
//   takes_uncommitted_output     a collective may receive in a type that has not been committed
//   last_to_lose_attributes      the communicator whose attributes MPI_Finalize deletes last, while
//                                their callbacks may still call collectives
//   real16, complex32, sized_logicals    optional types, which may be MPI_DATATYPE_NULL or absent
//   is_ignored_in_fortran        a status is one of Fortran's MPI_STATUS_IGNORE and its plural
//   start_request                makes a generalized request
//   add_progress_hook, remove_progress_hook
//
// A library may wait for a request of copse's through PMPI_Wait, which copse does not see. The MPI
// must then call back: either the request's `poll`, or the progress hook. An interface may ignore
// either or both, since copse's own Wait and Test need neither.
#pragma once

#include <mpi.h>

namespace copse::pmpi {

struct RequestCallbacks {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* free;
  int (*poll)(void* state, MPI_Status* unused);
  int (*wait)(int count, void** states, double unused_timeout, MPI_Status* unused);
};

using ProgressHook = int (*)();

// Only an MPI with large-count constructors of datatypes has, and needs, the large-count queries.
#if MPI_VERSION >= 4
using TypeLength = MPI_Count;
constexpr auto get_type_envelope = PMPI_Type_get_envelope_c;
constexpr auto get_type_contents = PMPI_Type_get_contents_c;
#else
using TypeLength = int;
inline int get_type_envelope(MPI_Datatype type, int* integers, int* addresses, int*, int* types,
                             int* combiner) {
  return PMPI_Type_get_envelope(type, integers, addresses, types, combiner);
}
inline int get_type_contents(MPI_Datatype type, int max_integers, int max_addresses, int,
                             int max_types, int* integers, MPI_Aint* addresses, MPI_Count*,
                             MPI_Datatype* types) {
  return PMPI_Type_get_contents(type, max_integers, max_addresses, max_types, integers, addresses,
                                types);
}
#endif

inline int never_cancel(void*, int) { return MPI_SUCCESS; }

}  // namespace copse::pmpi

#include COPSE_ABI_HEADER
