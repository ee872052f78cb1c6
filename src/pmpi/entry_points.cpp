// The functions that the preload forwards to. Each is a template over `Next`, the function that
// the call would have reached without copse, and serves both the int and the large-count form.
#include <mpi.h>

#include <string_view>
#include <type_traits>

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
int set_attribute(MPI_Comm comm, int key, void* value) {
  Failure failure;
  try {
    if (Job::current() != nullptr && comm != MPI_COMM_NULL)
      Job::current()->communicators().attach(comm);
  } catch (...) {
    failure = Failure::current();
  }
  return failure.code != MPI_SUCCESS ? failure.raise(comm) : Next(comm, key, value);
}

template <auto& Next>
int barrier(MPI_Comm comm) {
  return run_blocking<Op::barrier>(comm, {}, [=] { return Next(comm); });
}

using FortranBarrier = void(const MPI_Fint*, MPI_Fint*);

template <auto& Next>
void barrier_f08(const MPI_Fint* handle, MPI_Fint* optional_code) {
  const int code = run_blocking<Op::barrier>(MPI_Comm_f2c(*handle), {}, [=] {
    MPI_Fint theirs = MPI_SUCCESS;
    Next(handle, &theirs);
    return theirs;
  });
  if (optional_code != nullptr) *optional_code = code;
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

template <auto& Next, class Count, class Offset>
int scatterv(const void* in, const Count* counts, const Offset* offsets, MPI_Datatype in_type,
             void* out, Count out_count, MPI_Datatype out_type, int root, MPI_Comm comm) {
  const Uneven blocks{Numbers(counts), Numbers(offsets)};
  return run_blocking<Op::scatterv>(
      comm,
      {.send = {in, 0, in_type, &blocks}, .receive = {out, out_count, out_type}, .root = root},
      [=] { return Next(in, counts, offsets, in_type, out, out_count, out_type, root, comm); });
}

template <auto& Next, class Count, class Offset>
int gatherv(const void* in, Count in_count, MPI_Datatype in_type, void* out, const Count* counts,
            const Offset* offsets, MPI_Datatype out_type, int root, MPI_Comm comm) {
  const Uneven blocks{Numbers(counts), Numbers(offsets)};
  return run_blocking<Op::gatherv>(
      comm, {.send = {in, in_count, in_type}, .receive = {out, 0, out_type, &blocks}, .root = root},
      [=] { return Next(in, in_count, in_type, out, counts, offsets, out_type, root, comm); });
}

template <auto& Next, class Count, class Offset>
int allgatherv(const void* in, Count in_count, MPI_Datatype in_type, void* out, const Count* counts,
               const Offset* offsets, MPI_Datatype out_type, MPI_Comm comm) {
  const Uneven blocks{Numbers(counts), Numbers(offsets)};
  return run_blocking<Op::allgatherv>(
      comm, {{in, in_count, in_type}, {out, 0, out_type, &blocks}},
      [=] { return Next(in, in_count, in_type, out, counts, offsets, out_type, comm); });
}

// Allgather and alltoall.
template <Op Kind, auto& Next, class Count>
int among_all(const void* in, Count in_count, MPI_Datatype in_type, void* out, Count out_count,
              MPI_Datatype out_type, MPI_Comm comm) {
  return run_blocking<Kind>(comm, {{in, in_count, in_type}, {out, out_count, out_type}}, [=] {
    return Next(in, in_count, in_type, out, out_count, out_type, comm);
  });
}

template <auto& Next, class... Parameters>
int allgather(Parameters... arguments) {
  return among_all<Op::allgather, Next>(arguments...);
}

template <auto& Next, class... Parameters>
int alltoall(Parameters... arguments) {
  return among_all<Op::alltoall, Next>(arguments...);
}

template <auto& Next, class Count, class Offset>
int alltoallv(const void* in, const Count* in_counts, const Offset* in_offsets,
              MPI_Datatype in_type, void* out, const Count* out_counts, const Offset* out_offsets,
              MPI_Datatype out_type, MPI_Comm comm) {
  const Uneven sent{Numbers(in_counts), Numbers(in_offsets)};
  const Uneven received{Numbers(out_counts), Numbers(out_offsets)};
  return run_blocking<Op::alltoallv>(comm, {{in, 0, in_type, &sent}, {out, 0, out_type, &received}},
                                     [=] {
                                       return Next(in, in_counts, in_offsets, in_type, out,
                                                   out_counts, out_offsets, out_type, comm);
                                     });
}

template <auto& Next, class Count, class Offset>
int alltoallw(const void* in, const Count* in_counts, const Offset* in_offsets,
              const MPI_Datatype* in_types, void* out, const Count* out_counts,
              const Offset* out_offsets, const MPI_Datatype* out_types, MPI_Comm comm) {
  const Uneven sent{Numbers(in_counts), Numbers(in_offsets), in_types};
  const Uneven received{Numbers(out_counts), Numbers(out_offsets), out_types};
  return run_blocking<Op::alltoallw>(
      comm, {{.data = in, .uneven = &sent}, {.data = out, .uneven = &received}}, [=] {
        return Next(in, in_counts, in_offsets, in_types, out, out_counts, out_offsets, out_types,
                    comm);
      });
}

template <auto& Next, class Count>
int reduce(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op, int root,
           MPI_Comm comm) {
  return run_blocking<Op::reduce>(comm, {{in, count, type}, {out, count, type}, op, root},
                                  [=] { return Next(in, out, count, type, op, root, comm); });
}

// Allreduce, the scans, and reduce-scatter of equal blocks.
template <Op Kind, auto& Next, class Count>
int reduce_for_all(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm) {
  return run_blocking<Kind>(comm, {{in, count, type}, {out, count, type}, op},
                            [=] { return Next(in, out, count, type, op, comm); });
}

template <auto& Next, class... Parameters>
int allreduce(Parameters... arguments) {
  return reduce_for_all<Op::allreduce, Next>(arguments...);
}

template <auto& Next, class... Parameters>
int scan(Parameters... arguments) {
  return reduce_for_all<Op::scan, Next>(arguments...);
}

template <auto& Next, class... Parameters>
int exscan(Parameters... arguments) {
  return reduce_for_all<Op::exscan, Next>(arguments...);
}

template <auto& Next, class... Parameters>
int reduce_scatter_block(Parameters... arguments) {
  return reduce_for_all<Op::reduce_scatter_block, Next>(arguments...);
}

template <auto& Next, class Count>
int reduce_scatter(const void* in, void* out, const Count* counts, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm) {
  const Uneven blocks{Numbers(counts)};
  return run_blocking<Op::reduce_scatter>(comm, {{in, 0, type, &blocks}, {out, 0, type}, op},
                                          [=] { return Next(in, out, counts, type, op, comm); });
}

// The compiler checks each of ours against the MPI's own declaration. Threads that make their first
// call at once all come here, and only the first may write.
template <auto& Next>
void* interpose(void* address, std::remove_reference_t<decltype(Next)> ours) {
  [[maybe_unused]] static const auto once = Next = reinterpret_cast<decltype(ours)>(address);
  return reinterpret_cast<void*>(ours);
}

}  // namespace
}  // namespace copse::pmpi

void* copse_interpose(const char* name, void* next) {
  using namespace copse::pmpi;
  // NOLINTBEGIN(bugprone-macro-parentheses)
#define COPSE_INTERPOSE(symbol, Function, handler)        \
  if (std::string_view(name) == #symbol) {                \
    static Function* function;                            \
    return interpose<function>(next, &handler<function>); \
  }
#define COPSE_INTERPOSE_MPI(symbol, arity, handler) \
  COPSE_INTERPOSE(symbol, decltype(P##symbol), handler)
  // NOLINTEND(bugprone-macro-parentheses)
  COPSE_MPI_ENTRY_POINTS(COPSE_INTERPOSE_MPI)
  COPSE_INTERPOSE(mpi_barrier_f08_, FortranBarrier, barrier_f08)
  return next;
}
