// The parameters of MPI's blocking collectives. The other two forms add theirs at the end.
#pragma once

#include <mpi.h>

#include "pmpi/arguments.hpp"

namespace copse::pmpi {

template <class Count, class Offset>
struct Signatures {
  static Arguments barrier(MPI_Comm comm) { return {comm}; }

  static Arguments bcast(void* data, Count count, MPI_Datatype type, int root, MPI_Comm comm) {
    return {.comm = comm, .receive = {data, count, type}, .root = root};
  }

  static Arguments blocks(const void* in, Count in_count, MPI_Datatype in_type, void* out,
                          Count out_count, MPI_Datatype out_type, MPI_Comm comm) {
    return {comm, {in, in_count, in_type}, {out, out_count, out_type}};
  }

  static Arguments rooted_blocks(const void* in, Count in_count, MPI_Datatype in_type, void* out,
                                 Count out_count, MPI_Datatype out_type, int root, MPI_Comm comm) {
    return {comm, {in, in_count, in_type}, {out, out_count, out_type}, root};
  }

  static Arguments scatterv(const void* in, const Count* counts, const Offset* offsets,
                            MPI_Datatype in_type, void* out, Count out_count, MPI_Datatype out_type,
                            int root, MPI_Comm comm) {
    return {comm, uneven(in, counts, offsets, in_type), {out, out_count, out_type}, root};
  }

  static Arguments gatherv(const void* in, Count in_count, MPI_Datatype in_type, void* out,
                           const Count* counts, const Offset* offsets, MPI_Datatype out_type,
                           int root, MPI_Comm comm) {
    return {comm, {in, in_count, in_type}, uneven(out, counts, offsets, out_type), root};
  }

  static Arguments allgatherv(const void* in, Count in_count, MPI_Datatype in_type, void* out,
                              const Count* counts, const Offset* offsets, MPI_Datatype out_type,
                              MPI_Comm comm) {
    return {comm, {in, in_count, in_type}, uneven(out, counts, offsets, out_type)};
  }

  static Arguments alltoallv(const void* in, const Count* in_counts, const Offset* in_offsets,
                             MPI_Datatype in_type, void* out, const Count* out_counts,
                             const Offset* out_offsets, MPI_Datatype out_type, MPI_Comm comm) {
    return {comm, uneven(in, in_counts, in_offsets, in_type),
            uneven(out, out_counts, out_offsets, out_type)};
  }

  template <class Bytes = Offset>
  static Arguments alltoallw(const void* in, const Count* in_counts, const Bytes* in_offsets,
                             const MPI_Datatype* in_types, void* out, const Count* out_counts,
                             const Bytes* out_offsets, const MPI_Datatype* out_types,
                             MPI_Comm comm) {
    return {comm,
            {.data = in, .uneven = Uneven{Numbers(in_counts), Numbers(in_offsets), in_types}},
            {.data = out, .uneven = Uneven{Numbers(out_counts), Numbers(out_offsets), out_types}}};
  }

  static Arguments reduce(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op,
                          int root, MPI_Comm comm) {
    return {comm, {in, count, type}, {out, count, type}, root, op};
  }

  static Arguments vectors(const void* in, void* out, Count count, MPI_Datatype type, MPI_Op op,
                           MPI_Comm comm) {
    return reduce(in, out, count, type, op, 0, comm);
  }

  static Arguments reduce_scatter(const void* in, void* out, const Count* counts, MPI_Datatype type,
                                  MPI_Op op, MPI_Comm comm) {
    return {comm, uneven(in, counts, nullptr, type), {out, 0, type}, 0, op};
  }

 private:
  static Buffer uneven(const void* data, const Count* counts, const Offset* offsets,
                       MPI_Datatype type) {
    return {data, 0, type, Uneven{Numbers(counts), Numbers(offsets)}};
  }
};

using Narrow = Signatures<int, int>;
using Wide = Signatures<MPI_Count, MPI_Aint>;

}  // namespace copse::pmpi
