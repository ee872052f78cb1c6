// The binary interface of Open MPI 4 and 5. See pmpi/abi.hpp.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "copse/op.hpp"
#include "pmpi/abi/common.hpp"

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

  // Version 5's Fortran bindings take a collective's request for one of Open MPI's own kind, and
  // store their arrays in it, beyond the end of any other kind. So they get a copy of the null
  // request with room to spare. That is complete, so a nonblocking call frees its arrays at once.
  // A persistent alltoallw loses its two arrays of datatypes.
  static MPI_Request disguise(MPI_Request handle) {
    constexpr std::size_t predefined_request_bytes = 256;
    std::memcpy(stand_in_.data(), MPI_REQUEST_NULL, predefined_request_bytes);
    disguised_ = handle;
    return reinterpret_cast<MPI_Request>(stand_in_.data());
  }
  static MPI_Request reveal(MPI_Request handle) {
    return handle == reinterpret_cast<MPI_Request>(stand_in_.data()) ? disguised_ : handle;
  }

 private:
  alignas(std::max_align_t) static inline thread_local std::array<std::byte, 512> stand_in_{};
  static inline thread_local MPI_Request disguised_ = nullptr;
};

}  // namespace copse::pmpi
