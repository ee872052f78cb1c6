// The functions that the preload forwards to. Each is a template over `Next`, the function that
// the call would have reached without copse, and serves both the int and the large-count form.
#include <mpi.h>

#include <string_view>
#include <utility>

#include "pmpi/blocking.hpp"
#include "pmpi/entry_list.h"

namespace copse::pmpi {
namespace {

template <auto& Next, class... Parameters>
int init(Parameters... arguments) {
  const int code = Next(arguments...);
  if (code == MPI_SUCCESS) Job::start();
  return code;
}

template <auto& Next>
int barrier(MPI_Comm comm) {
  return run_blocking<Op::barrier>(comm, {}, [=] { return Next(comm); });
}

template <auto& Next, class Count>
int bcast(void* data, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
  return run_blocking<Op::bcast>(comm, {.receive = {data, count, type}, .root = root},
                                 [=] { return Next(data, count, type, root, comm); });
}

template <auto& Next, class Count>
int scatter(const void* in, Count in_count, MPI_Datatype in_type, void* out, Count out_count,
            MPI_Datatype out_type, int root, MPI_Comm comm) {
  return run_blocking<Op::scatter>(
      comm, {.send = {in, in_count, in_type}, .receive = {out, out_count, out_type}, .root = root},
      [=] { return Next(in, in_count, in_type, out, out_count, out_type, root, comm); });
}

template <auto& Next, class Count>
int gather(const void* in, Count in_count, MPI_Datatype in_type, void* out, Count out_count,
           MPI_Datatype out_type, int root, MPI_Comm comm) {
  return run_blocking<Op::gather>(
      comm, {.send = {in, in_count, in_type}, .receive = {out, out_count, out_type}, .root = root},
      [=] { return Next(in, in_count, in_type, out, out_count, out_type, root, comm); });
}

template <auto& Next, class Count>
int allgather(const void* in, Count in_count, MPI_Datatype in_type, void* out, Count out_count,
              MPI_Datatype out_type, MPI_Comm comm) {
  return run_blocking<Op::allgather>(
      comm, {.send = {in, in_count, in_type}, .receive = {out, out_count, out_type}},
      [=] { return Next(in, in_count, in_type, out, out_count, out_type, comm); });
}

template <auto& Next, class Count>
int reduce(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op, int root,
           MPI_Comm comm) {
  return run_blocking<Op::reduce>(comm, {{in, count, type}, {out, count, type}, op, root},
                                  [=] { return Next(in, out, count, type, op, root, comm); });
}

template <auto& Next, class Count>
int allreduce(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return run_blocking<Op::allreduce>(comm, {{in, count, type}, {out, count, type}, op},
                                     [=] { return Next(in, out, count, type, op, comm); });
}

// The compiler checks each of ours against the MPI's own declaration.
template <class Function>
void* interpose(Function*& next, void* address, std::type_identity_t<Function>* ours) {
  next = reinterpret_cast<Function*>(address);
  return reinterpret_cast<void*>(ours);
}

}  // namespace
}  // namespace copse::pmpi

void* copse_interpose(const char* name, void* next) {
  using namespace copse::pmpi;
#define COPSE_INTERPOSE(entry, arity, handler)                                              \
  if (std::string_view(name) == "MPI_" #entry) {                                            \
    static decltype(&PMPI_##entry) function;                                                \
    return interpose(function, next, &handler<function>); /* NOLINT(*-macro-parentheses) */ \
  }
  COPSE_ENTRY_POINTS(COPSE_INTERPOSE)
  return next;
}
