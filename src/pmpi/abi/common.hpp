// What the binary interfaces have in common. See pmpi/abi.hpp.
#pragma once

#include <mpi.h>

#include <vector>

// Open MPI leaves out the names of types that its Fortran compiler lacks.
#ifndef MPI_REAL16
#define MPI_REAL16 MPI_DATATYPE_NULL
#endif
#ifndef MPI_COMPLEX32
#define MPI_COMPLEX32 MPI_DATATYPE_NULL
#endif

namespace copse::pmpi {

// Each may be MPI_DATATYPE_NULL, or absent.
struct OptionalTypes {
  static MPI_Datatype real16() { return MPI_REAL16; }
  static MPI_Datatype complex32() { return MPI_COMPLEX32; }
  static std::vector<MPI_Datatype> sized_logicals() {
#ifdef MPI_LOGICAL8
    return {MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8};
#else
    return {};
#endif
  }
};

struct RequestCallbacks {
  MPI_Grequest_query_function* query;
  MPI_Grequest_free_function* free;
  int (*poll)(void* state, MPI_Status* unused);
  int (*wait)(int count, void** states, double unused_timeout, MPI_Status* unused);
};

using ProgressHook = int (*)();

// Only an MPI with large-count constructors of datatypes has, and needs, the large-count queries.
#if MPI_VERSION >= 4
using TypeLength = MPI_Count;
constexpr auto get_type_envelope = PMPI_Type_get_envelope_c;
constexpr auto get_type_contents = PMPI_Type_get_contents_c;
#else
using TypeLength = int;
inline int get_type_envelope(MPI_Datatype type, int* integers, int* addresses, int*, int* types,
                             int* combiner) {
  return PMPI_Type_get_envelope(type, integers, addresses, types, combiner);
}
inline int get_type_contents(MPI_Datatype type, int max_integers, int max_addresses, int,
                             int max_types, int* integers, MPI_Aint* addresses, MPI_Count*,
                             MPI_Datatype* types) {
  return PMPI_Type_get_contents(type, max_integers, max_addresses, max_types, integers, addresses,
                                types);
}
#endif

inline int never_cancel(void*, int) { return MPI_SUCCESS; }

}  // namespace copse::pmpi
