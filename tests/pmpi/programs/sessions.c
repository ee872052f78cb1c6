// Takes the steps that its argument spells, and checks a sum after each on all that it has made.
//
//   I  MPI_Init                        F  MPI_Finalize
//   s  opens a session                 c  closes it, and frees its communicators
//   w  makes one of all ranks          o  makes one of this rank only
//   b  begins a nonblocking sum        e  ends it
//   d  frees the communicators         u  sums with an operator of its own
//   g  makes and frees one from the group of MPI_COMM_WORLD
#include <mpi.h>
#include <stdlib.h>

enum { most_communicators = 8 };

static const int one = 1;
static MPI_Session session;
static MPI_Comm comms[most_communicators];
static int comm_count;

static void require_size(MPI_Comm comm, int sum) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  if (sum != size) abort();
}

static void check_sum(MPI_Comm comm) {
  int sum = 0;
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
  require_size(comm, sum);
}

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
static void add(void* in, void* in_out, int* count, MPI_Datatype* type) {
  (void)type;
  for (int i = 0; i < *count; ++i) ((int*)in_out)[i] += ((int*)in)[i];
}

static void check_own_operator(MPI_Comm comm) {
  MPI_Op op = MPI_OP_NULL;
  int sum = 0;
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, op, comm);
  MPI_Op_free(&op);
  require_size(comm, sum);
}

static void use_group_of_world(void) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &group);
  MPI_Comm_create_from_group(group, "world", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  check_sum(comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
}

// Also a split of it.
static void add_communicator(const char* process_set) {
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm* const made = &comms[comm_count];
  MPI_Group_from_session_pset(session, process_set, &group);
  MPI_Comm_create_from_group(group, "sums", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made[0]);
  MPI_Group_free(&group);
  MPI_Comm_split(made[0], 0, 0, &made[1]);
  comm_count += 2;
}

static void free_communicators(void) {
  while (comm_count > 0) MPI_Comm_free(&comms[--comm_count]);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): the argument pairs the steps
int main(int argc, char** argv) {
  MPI_Request request = MPI_REQUEST_NULL;
  int late_sum = 0;
  for (const char* step = argv[argc - 1]; *step != '\0'; ++step) {
    switch (*step) {
      case 'I': MPI_Init(NULL, NULL), check_sum(MPI_COMM_WORLD); break;
      case 'F': MPI_Finalize(); break;
      case 's': MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session); break;
      case 'c': free_communicators(), MPI_Session_finalize(&session); break;
      case 'd': free_communicators(); break;
      case 'u': check_own_operator(comms[1]); break;
      case 'g': use_group_of_world(); break;
      case 'w': add_communicator("mpi://WORLD"); break;
      case 'o': add_communicator("mpi://SELF"); break;
      case 'b': MPI_Iallreduce(&one, &late_sum, 1, MPI_INT, MPI_SUM, comms[0], &request); break;
      case 'e': MPI_Wait(&request, MPI_STATUS_IGNORE), require_size(comms[0], late_sum); break;
      default: abort();
    }
    for (int i = 0; i < comm_count; ++i) check_sum(comms[i]);
  }
  return 0;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)
