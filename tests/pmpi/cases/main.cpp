#include <mpi.h>

#include <iostream>

#include "support/listener.hpp"
#include "support/start_mpi.hpp"

int main(int argc, char** argv) {
  copse::test::start_mpi(MPI_THREAD_MULTIPLE);
  std::cout << std::unitbuf;
  // The other ranks would wait for one that has left a case early.
  if (copse::test::run_tests(argc, argv) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
  return MPI_Finalize();
}
