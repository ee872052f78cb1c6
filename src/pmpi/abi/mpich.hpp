// The binary interface of MPICH, which Intel MPI, MVAPICH and Cray's MPI share. See pmpi/abi.hpp.
#pragma once

#include "copse/op.hpp"
#include "pmpi/abi/common.hpp"

namespace copse::pmpi {

struct Abi : CommonAbi {
  static constexpr int value_index_combiner = MPI_COMBINER_HINDEXED_BLOCK + 1;
  static constexpr bool may_hang_over_ucx_tcp = true;
  static constexpr bool mixes_up_graph_tags = false;
  static constexpr bool takes_uncommitted_output(Op) { return false; }
  static MPI_Comm last_to_lose_attributes() { return MPI_COMM_WORLD; }

  // MPICH polls a request in most calls that it is given to, but MPI_Waitall only waits for it.
  static int start_request(const RequestCallbacks& callbacks, void* state, MPI_Request* request) {
    return PMPIX_Grequest_start(callbacks.query, callbacks.free, never_cancel, callbacks.poll,
                                callbacks.wait, state, request);
  }
};

}  // namespace copse::pmpi
