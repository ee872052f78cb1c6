#include <mpi.h>

#include <iostream>

#include "support/listener.hpp"

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  std::cout << std::unitbuf;
  // The other ranks would wait for one that has left a case early.
  if (copse::test::run_tests(argc, argv) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  return MPI_Finalize();
}
