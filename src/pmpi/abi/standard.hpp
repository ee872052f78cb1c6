// The binary interface of the MPI 5 standard. Any MPI may stand behind it, so where they differ
// this takes what is safe on all. See pmpi/abi.hpp.
#pragma once

#include <array>

#include "copse/op.hpp"
#include "pmpi/abi/common.hpp"
#include "pmpi/exports.h"

namespace copse::pmpi {

struct Abi : CommonAbi {
  static constexpr int value_index_combiner = MPI_COMBINER_VALUE_INDEX;
  static constexpr bool may_hang_over_ucx_tcp = true;
  static constexpr bool mixes_up_graph_tags = true;
  static bool takes_uncommitted_output(Op op) {
    return !is_like_mpich() && open_mpi_takes_uncommitted(op);
  }
  static MPI_Comm last_to_lose_attributes() {
    return is_like_mpich() ? MPI_COMM_WORLD : MPI_COMM_SELF;
  }

  static int start_request(const RequestCallbacks& callbacks, void* state, MPI_Request* request) {
    return PMPI_Grequest_start(callbacks.query, callbacks.free, never_cancel, state, request);
  }

 private:
  static bool is_like_mpich() {
    static const bool is_so = [] {
      std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> version{};
      int length = 0;
      PMPI_Get_library_version(version.data(), &length);
      return copse_names_mpich(version.data());
    }();
    return is_so;
  }
};

}  // namespace copse::pmpi
