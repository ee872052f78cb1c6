/* Times nonblocking and persistent collectives on 2 ranks. bench/requests runs it on each MPI,
 * without and with copse. It prints a name and a time in microseconds on each line. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { samples = 21, calls_per_sample = 2000, many_calls = 16000, long_bytes = 512 << 10 };

static int rank;
static double in[2], out[2];
static MPI_Request persistent;

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

/* The median over samples of the slowest rank's time for one call. */
static void report(const char* name, void (*call)(void), int calls, int sample_count) {
  double seconds[samples];
  for (int sample = 0; sample < sample_count; ++sample) {
    PMPI_Barrier(MPI_COMM_WORLD);
    const double began = MPI_Wtime();
    for (int i = 0; i < calls; ++i) call();
    seconds[sample] = (MPI_Wtime() - began) / calls;
  }
  PMPI_Allreduce(MPI_IN_PLACE, seconds, sample_count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  qsort(seconds, sample_count, sizeof *seconds, compare);
  if (rank == 0) printf("%s %.4f\n", name, 1e6 * seconds[sample_count / 2]);
}

// NOLINTBEGIN(*MPI-Checker): it knows only some of the calls that make a request
static void start_and_wait(void) {
  MPI_Start(&persistent);
  MPI_Wait(&persistent, MPI_STATUS_IGNORE);
}

/* Each defines a function that times one form of a collective with the given arguments. */
#define NONBLOCKING(name, ...)             \
  static void call_i##name(void) {         \
    MPI_Request request;                   \
    MPI_I##name(__VA_ARGS__, &request);    \
    MPI_Wait(&request, MPI_STATUS_IGNORE); \
  }                                        \
  static void time_i##name(void) { report("i" #name, call_i##name, calls_per_sample, samples); }
#define BOTH_FORMS(Name, name, ...)                                   \
  NONBLOCKING(name, __VA_ARGS__)                                      \
  static void time_##name(void) {                                     \
    time_i##name();                                                   \
    MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &persistent);       \
    report(#name "_init", start_and_wait, calls_per_sample, samples); \
    MPI_Request_free(&persistent);                                    \
  }

BOTH_FORMS(Barrier, barrier, MPI_COMM_WORLD)
BOTH_FORMS(Bcast, bcast, out, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD)
BOTH_FORMS(Scatter, scatter, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD)
BOTH_FORMS(Gather, gather, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD)
/* MPICH 4.0 crashes in a persistent allgather that is started many times. */
NONBLOCKING(allgather, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, MPI_COMM_WORLD)
BOTH_FORMS(Alltoall, alltoall, in, 1, MPI_DOUBLE, out, 1, MPI_DOUBLE, MPI_COMM_WORLD)
BOTH_FORMS(Reduce, reduce, in, out, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD)
BOTH_FORMS(Allreduce, allreduce, in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD)
BOTH_FORMS(Reduce_scatter_block, reduce_scatter_block, in, out, 1, MPI_DOUBLE, MPI_SUM,
           MPI_COMM_WORLD)
BOTH_FORMS(Scan, scan, in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD)

static void blocking_allreduce(void) {
  MPI_Allreduce(in, out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void many_bcasts_then_waitall(void) {
  static MPI_Request requests[many_calls];
  static MPI_Status statuses[many_calls];
  static double values[many_calls];
  for (int i = 0; i < many_calls; ++i)
    MPI_Ibcast(&values[i], 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, &requests[i]);
  MPI_Waitall(many_calls, requests, statuses);
}

/* The root must move its bcast while it sits in a call of the MPI's. */
static void bcast_behind_recv(void) {
  static char data[long_bytes];
  MPI_Request request;
  MPI_Ibcast(data, long_bytes, MPI_BYTE, 0, MPI_COMM_WORLD, &request);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}
// NOLINTEND(*MPI-Checker)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  report("allreduce", blocking_allreduce, calls_per_sample, samples);
  time_barrier();
  time_bcast();
  time_scatter();
  time_gather();
  time_iallgather();
  time_alltoall();
  time_reduce();
  time_allreduce();
  time_reduce_scatter_block();
  time_scan();
  report("16000_ibcasts", many_bcasts_then_waitall, 1, 3);
  report("512K_ibcast_behind_recv", bcast_behind_recv, 20, samples);
  return MPI_Finalize();
}
