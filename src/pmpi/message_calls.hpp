// Blocking point-to-point calls. A rank may sit in one until another rank has finished a
// nonblocking collective that needs this rank's help. The worker would give that only after a
// millisecond, so while copse has requests under way, these calls poll.
#pragma once

#include <mpi.h>

#include "pmpi/completion.hpp"
#include "pmpi/shim.hpp"

namespace copse::pmpi {

// Null if the call may as well block.
runtime::ProgressEngine* progress_to_make(auto next) {
  Shim* const shim = Shim::current();
  if (!shim->requests().has_active() || !next.is_mpis_own) return nullptr;
  runtime::ProgressEngine& progress = shim->requests().progress();
  return progress.has_tasks() ? &progress : nullptr;
}

// `progress` may be null.
inline int wait_for_message(runtime::ProgressEngine* progress, int source, int tag, MPI_Comm comm) {
  if (progress == nullptr) return MPI_SUCCESS;
  const auto test = [&](int* flag) {
    return PMPI_Iprobe(source, tag, comm, flag, MPI_STATUS_IGNORE);
  };
  return poll_mpi(*progress, test).value_or(MPI_SUCCESS);
}

// `Start` is the nonblocking form.
template <auto Start>
int send(auto next, auto... arguments) {
  runtime::ProgressEngine* const progress = progress_to_make(next);
  if (progress == nullptr) return next(arguments...);
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = Start(arguments..., &request);
  return code != MPI_SUCCESS ? code : wait_polling(*progress, request, MPI_STATUS_IGNORE);
}

int receive(auto next, void* data, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
            MPI_Status* status) {
  const int code = wait_for_message(progress_to_make(next), source, tag, comm);
  return code != MPI_SUCCESS ? code : next(data, count, type, source, tag, comm, status);
}

int probe(auto next, int source, int tag, MPI_Comm comm, MPI_Status* status) {
  const int code = wait_for_message(progress_to_make(next), source, tag, comm);
  return code != MPI_SUCCESS ? code : next(source, tag, comm, status);
}

int send_and_receive(auto next, const void* in, int in_count, MPI_Datatype in_type, int destination,
                     int in_tag, void* out, int out_count, MPI_Datatype out_type, int source,
                     int out_tag, MPI_Comm comm, MPI_Status* status) {
  runtime::ProgressEngine* const progress = progress_to_make(next);
  if (progress == nullptr)
    return next(in, in_count, in_type, destination, in_tag, out, out_count, out_type, source,
                out_tag, comm, status);
  MPI_Request request = MPI_REQUEST_NULL;
  int code = PMPI_Isend(in, in_count, in_type, destination, in_tag, comm, &request);
  if (code != MPI_SUCCESS) return code;
  code = wait_for_message(progress, source, out_tag, comm);
  if (code == MPI_SUCCESS)
    code = PMPI_Recv(out, out_count, out_type, source, out_tag, comm, status);
  const int send_code = wait_polling(*progress, request, MPI_STATUS_IGNORE);
  return code != MPI_SUCCESS ? code : send_code;
}

}  // namespace copse::pmpi
