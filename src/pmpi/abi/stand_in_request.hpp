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

  // `arguments` are those of the call that has made `handle`. The stand-in lasts until the next.
  MPI_Request stand_in_for(MPI_Request handle, std::span<const std::uintptr_t> arguments) {
    free_arrays();
    std::ranges::fill(std::ranges::copy(arguments, arguments_.begin()).out, arguments_.end(), 0);
    words_ = untouched_ = null_request();
    handle_ = handle;
    return reinterpret_cast<MPI_Request>(words_.data());
  }

  MPI_Request reveal(MPI_Request handle) {
    return handle == reinterpret_cast<MPI_Request>(words_.data()) ? handle_ : handle;
  }

 private:
  using Words = std::array<std::uintptr_t, 64>;

  static Words null_request() {
    constexpr std::size_t predefined_request_bytes = 256;
    Words words{};
    std::memcpy(words.data(), MPI_REQUEST_NULL, predefined_request_bytes);
    return words;
  }

  // An array is an argument that the binding has written here. copse has long read it.
  void free_arrays() {
    for (std::size_t i = 0; i < words_.size(); ++i) {
      auto* const argument = std::ranges::find(arguments_, words_[i]);
      if (words_[i] == untouched_[i] || argument == arguments_.end()) continue;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      std::free(reinterpret_cast<void*>(std::exchange(*argument, 0)));
    }
  }

  alignas(std::max_align_t) Words words_{};
  Words untouched_{};  // as the binding got them. The null request itself changes in MPI_Finalize
  std::array<std::uintptr_t, 12> arguments_{};
  MPI_Request handle_{};
};

}  // namespace copse::pmpi
