// The binary interface of Open MPI 4 and 5. See pmpi/abi.hpp.
#pragma once

#include "copse/op.hpp"
#include "pmpi/abi/common.hpp"
#include "pmpi/abi/stand_in_request.hpp"

extern "C" int opal_progress_register(int (*)());
extern "C" int opal_progress_unregister(int (*)());

namespace copse::pmpi {

struct Abi : CommonAbi {
  static constexpr int value_index_combiner = MPI_COMBINER_HINDEXED_BLOCK + 1;
  static constexpr bool may_hang_over_ucx_tcp = false;  // it answers until all ranks have closed
  static constexpr bool mixes_up_graph_tags = true;
  static constexpr bool takes_uncommitted_output(Op op) { return open_mpi_takes_uncommitted(op); }
  static MPI_Comm last_to_lose_attributes() { return MPI_COMM_SELF; }

  static int start_request(const RequestCallbacks& callbacks, void* state, MPI_Request* request) {
    return PMPI_Grequest_start(callbacks.query, callbacks.free, never_cancel, state, request);
  }
  static void add_progress_hook(ProgressHook hook) { opal_progress_register(hook); }
  static void remove_progress_hook(ProgressHook hook) { opal_progress_unregister(hook); }

  static MPI_Request disguise(MPI_Request handle, std::span<const std::uintptr_t> arrays) {
    return stand_in_.stand_in_for(handle, arrays);
  }
  static MPI_Request reveal(MPI_Request handle) { return stand_in_.reveal(handle); }

 private:
  static inline thread_local StandInRequest stand_in_;
};

}  // namespace copse::pmpi
