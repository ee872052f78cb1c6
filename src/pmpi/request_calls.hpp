// The calls that start, free and convert requests.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>

#include "pmpi/abi.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// `call_mpi` starts each run of the MPI's own requests, given its length and its first.
int start_each(int count, MPI_Request* handles, auto call_mpi) {
  Shim* const shim = Shim::current();
  if (shim == nullptr || count <= 0 || handles == nullptr) return call_mpi(count, handles);
  Requests& requests = shim->requests();
  RequestTimer* timer = shim->request_timer();
  if (timer != nullptr && !timer->has_records()) timer = nullptr;
  const Clock::time_point began = timer != nullptr ? QuickClock::now() : Clock::time_point();
  int first = 0;
  for (int i = 0; i < count && requests.has_persistent(); ++i) {
    MpiRequest* const own = requests.find(handles[i]);
    if (own == nullptr || !own->persistent) continue;
    const int code = i > first ? call_mpi(i - first, handles + first) : MPI_SUCCESS;
    if (code != MPI_SUCCESS) return code;
    first = i + 1;
    if (const Failure failure = guarded([&] { requests.restart(*own); }))
      return failure.raise(handle_of(*own->communicator));
  }
  const int code = first < count ? call_mpi(count - first, handles + first) : MPI_SUCCESS;
  if (code == MPI_SUCCESS && timer != nullptr)
    guarded([&] { timer->count_starts(std::span(handles, count), requests, began); });
  return code;
}

int start(auto next, MPI_Request* handle) {
  return start_each(1, handle, [=](int, MPI_Request*) { return next(handle); });
}

int start_all(auto next, int count, MPI_Request* handles) {
  return start_each(count, handles, next);
}

int free_request(auto next, MPI_Request* handle) {
  Shim* const shim = Shim::current();
  if (shim == nullptr || handle == nullptr) return next(handle);
  Requests& requests = shim->requests();
  if (MpiRequest* const own =
          requests.has_active() || requests.has_persistent() ? requests.find(*handle) : nullptr) {
    const MPI_Comm comm = own->communicator ? handle_of(*own->communicator) : MPI_COMM_SELF;
    if (const Failure failure = guarded([&] { requests.remove(*own); })) return failure.raise(comm);
  }
  if (RequestTimer* const timer = shim->request_timer()) timer->remove(*handle);
  return next(handle);
}

// For a request that one of Fortran's bindings is about to get, and then to convert.
inline void disguise_if_own(MPI_Request& handle, std::span<const std::uintptr_t> arrays) {
  Shim* const shim = Shim::current();
  if (shim != nullptr && shim->requests().find(handle) != nullptr)
    handle = Abi::disguise(handle, arrays);
}

int convert_request(auto next, MPI_Request handle) { return next(Abi::reveal(handle)); }

}  // namespace copse::pmpi
