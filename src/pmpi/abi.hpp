// All that differs between the binary interfaces of MPI. The build names the header of one, which
// defines `Abi` with the members that are described here.
//
//   value_index_combiner         MPI 4.1's MPI_COMBINER_VALUE_INDEX, which the header may lack
//   may_hang_over_ucx_tcp        MPI_Finalize needs Finalization::settle if UCX has used TCP
//   mixes_up_graph_tags          see construct_distributed_graph
//   takes_uncommitted_output     a collective may receive in a type that has not been committed
//   last_to_lose_attributes      the communicator whose attributes MPI_Finalize deletes last, while
//                                their callbacks may still call collectives
//   start_request                makes a generalized request
//   add_progress_hook, remove_progress_hook
//   disguise, reveal             what Fortran's bindings get for a request of copse's, until their
//                                MPI_Request_c2f, and the way back
//
// A library may wait for a request of copse's through PMPI_Wait, which copse does not see. The MPI
// must then call back: either the request's `poll`, or the progress hook. The standard's
// interface has neither, so there the preload leads such calls to copse (preload/redirection.h).
#pragma once

#include COPSE_ABI_HEADER
