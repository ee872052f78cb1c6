// Looks for calls that copse makes slower. bench/sweep runs it.
//
//   copse run cells PATTERN ROUNDS single|multiple malloc|alloc_mem
#include <mpi.h>

#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include "timer.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const int level = words.at(2) == "multiple" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, level, &provided);
  {
    cells::Timer timer(words[0], std::stoi(words[1]), words.at(3) == "alloc_mem");
    cells::time_collectives(timer);
    cells::time_operators(timer);
    cells::time_datatypes(timer);
    cells::time_patterns(timer);
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << "cells PATTERN ROUNDS single|multiple malloc|alloc_mem: " << error.what() << '\n';
  return 2;
}
