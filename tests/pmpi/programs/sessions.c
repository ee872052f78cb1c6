// Sums on a session's communicator and on a split of it. With an argument, it calls MPI_Init too.
#include <mpi.h>
#include <stdlib.h>

static void check_sum(MPI_Comm comm) {
  const int one = 1;
  int sum = 0;
  int size = 0;
  MPI_Comm_size(comm, &size);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  if (sum != size) abort();
}

int main(int argc, char** argv) {
  const int has_world = argc > 1;
  if (has_world) MPI_Init(&argc, &argv);
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Comm split = MPI_COMM_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
  MPI_Comm_split(all, 0, 0, &split);
  check_sum(all);
  check_sum(split);
  if (has_world) check_sum(MPI_COMM_WORLD);
  MPI_Comm_free(&split);
  MPI_Comm_free(&all);
  MPI_Group_free(&group);
  MPI_Session_finalize(&session);
  return has_world ? MPI_Finalize() : 0;
}
