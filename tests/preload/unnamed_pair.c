// Broadcasts pairs of a type such as MPI 4.1's MPI_Type_get_value_index returns. No MPI at hand
// makes one, so this program makes a struct, and tells copse that it has that combiner.
#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { value_index_combiner = 20 };  // MPICH's MPI_COMBINER_VALUE_INDEX

struct Pair {
  short value;
  int64_t index;
};

int PMPI_Type_get_envelope_c(MPI_Datatype datatype, MPI_Count* num_integers,
                             MPI_Count* num_addresses, MPI_Count* num_large_counts,
                             MPI_Count* num_datatypes, int* combiner) {
  const int code = MPI_Type_get_envelope_c(datatype, num_integers, num_addresses, num_large_counts,
                                           num_datatypes, combiner);
  if (*combiner == MPI_COMBINER_STRUCT) *combiner = value_index_combiner;
  return code;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct Pair, index)},
                         (MPI_Datatype[]){MPI_SHORT, MPI_INT64_T}, &pair);
  MPI_Type_commit(&pair);
  const struct Pair sent[2] = {{1, -2}, {3, -4}};
  struct Pair pairs[2] = {{0}};
  for (int i = 0; rank == 0 && i < 2; ++i) pairs[i] = sent[i];
  MPI_Bcast(pairs, 2, pair, 0, MPI_COMM_WORLD);
  printf("%d %ld %d %ld\n", pairs[0].value, pairs[0].index, pairs[1].value, pairs[1].index);
  MPI_Type_free(&pair);
  return MPI_Finalize();
}
