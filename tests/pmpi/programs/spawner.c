// Spawns one copy of itself. Each side counts its own ranks, the other's, and all.
#include <mpi.h>
#include <stdio.h>

static int count(MPI_Comm comm) {
  const int one = 1;
  int sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  return sum;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_get_parent(&others);
  const int is_child = others != MPI_COMM_NULL;
  if (!is_child) {
    MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(others, is_child, &all);
  const int own = count(MPI_COMM_WORLD);
  const int theirs = count(others);
  printf("%d + %d = %d\n", own, theirs, count(all));
  MPI_Comm_free(&all);
  MPI_Comm_disconnect(&others);
  return MPI_Finalize();
}
