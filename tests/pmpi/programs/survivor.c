// Repeats checked collectives for SECONDS, and says how that has ended and when.
//
//   survivor SECONDS [VICTIM]   the victim is killed after half of them
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { longest = 100000 };

static long values[longest];

// Sets `goes_on` alike on all ranks.
static int take_round(long round, int rank, int ranks, int* goes_on) {
  const int count = round % 2 == 0 ? 3 : longest;
  for (int i = 0; i < count; ++i) values[i] = round + i + rank;
  int code = MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; code == MPI_SUCCESS && i < count; ++i) {
    if (values[i] != ranks * (round + i) + ranks * (ranks - 1) / 2) MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Request request = MPI_REQUEST_NULL;
  if (code == MPI_SUCCESS) code = MPI_Ibcast(goes_on, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
  const int waited = MPI_Wait(&request, MPI_STATUS_IGNORE);
  return code != MPI_SUCCESS ? code : waited;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const double seconds = strtod(argv[1], NULL);
  const long victim = argc > 2 ? strtol(argv[2], NULL, 10) : -1;
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) fclose(fopen("started", "w"));

  const double start = MPI_Wtime();
  int goes_on = 1;
  for (long round = 0; goes_on != 0; ++round) {
    const double began = MPI_Wtime();
    if (rank == victim && began - start > seconds / 2) raise(SIGKILL);
    goes_on = began - start < seconds;
    if (take_round(round, rank, ranks, &goes_on) == MPI_SUCCESS) continue;
    printf("rank %d got an error after %.1f s\n", rank, MPI_Wtime() - began);
    fflush(stdout);
    sleep(1);  // the launcher may end the job when this rank does
    _exit(1);
  }
  printf("rank %d is right\n", rank);
  return MPI_Finalize();
}
