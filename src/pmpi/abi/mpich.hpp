// The binary interface of MPICH, which Intel MPI, MVAPICH and Cray's MPI share. See pmpi/abi.hpp.
#pragma once

#include <dlfcn.h>

#include "copse/op.hpp"
#include "pmpi/abi/common.hpp"

namespace copse::pmpi {

struct Abi : OptionalTypes {
  static constexpr bool has_c_handles_in_fortran = true;
  static constexpr bool may_hang_over_ucx_tcp = true;
  static constexpr bool mixes_up_graph_tags = false;
  static constexpr bool takes_uncommitted_output(Op) { return false; }
  static MPI_Comm last_to_lose_attributes() { return MPI_COMM_WORLD; }

  // An MPI that was built without Fortran lacks the symbols, so the back end cannot link to them.
  static bool is_ignored_in_fortran(const MPI_Status* status) {
    static const auto* const one =
        static_cast<MPI_Status* const*>(dlsym(RTLD_DEFAULT, "MPI_F08_STATUS_IGNORE"));
    static const auto* const all =
        static_cast<MPI_Status* const*>(dlsym(RTLD_DEFAULT, "MPI_F08_STATUSES_IGNORE"));
    return one == nullptr || all == nullptr || status == *one || status == *all;
  }

  // MPICH polls a request in most calls that it is given to, but MPI_Waitall only waits for it.
  static int start_request(const RequestCallbacks& callbacks, void* state, MPI_Request* request) {
    return PMPIX_Grequest_start(callbacks.query, callbacks.free, never_cancel, callbacks.poll,
                                callbacks.wait, state, request);
  }
  static void add_progress_hook(ProgressHook) {}
  static void remove_progress_hook(ProgressHook) {}
};

}  // namespace copse::pmpi
