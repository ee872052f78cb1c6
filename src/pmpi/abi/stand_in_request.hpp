#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

#include "base/immovable.hpp"

namespace copse::pmpi {

// Open MPI 5's Fortran bindings take a collective's request for one of Open MPI's own kind, and
// store their converted arrays in it, beyond the end of any other kind. So they get a copy of the
// null request with room to spare. That is complete, so a nonblocking call frees its arrays at
// once. A persistent call leaves them for its request to free.
class StandInRequest : Immovable {
 public:
  ~StandInRequest() { free_arrays(); }

  // `arrays` are the datatypes that the binding has allocated for the call that has made `handle`.
  // The stand-in lasts until the next such call.
  MPI_Request stand_in_for(MPI_Request handle, std::span<const std::uintptr_t> arrays) {
    constexpr std::size_t predefined_request_bytes = 256;
    free_arrays();
    std::ranges::copy(arrays, arrays_.begin());
    words_ = {};
    std::memcpy(words_.data(), MPI_REQUEST_NULL, predefined_request_bytes);
    handle_ = handle;
    return reinterpret_cast<MPI_Request>(words_.data());
  }

  MPI_Request reveal(MPI_Request handle) {
    return handle == reinterpret_cast<MPI_Request>(words_.data()) ? handle_ : handle;
  }

 private:
  // Those that the binding has stored here, and so has not freed. Nothing else that it stores may
  // be freed, since not all of that has come from malloc.
  void free_arrays() {
    for (const std::uintptr_t array : std::exchange(arrays_, {})) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      if (std::ranges::count(words_, array) > 0) std::free(reinterpret_cast<void*>(array));
    }
  }

  alignas(std::max_align_t) std::array<std::uintptr_t, 64> words_{};
  std::array<std::uintptr_t, 2> arrays_{};
  MPI_Request handle_{};
};

}  // namespace copse::pmpi
