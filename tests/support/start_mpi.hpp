#pragma once

#include <mpi.h>

#include <cstdlib>
#include <string_view>

namespace copse::test {

// MPI_Init_thread. The variable THREAD_LEVEL, `single` or `multiple`, replaces the usual level.
inline void start_mpi(int usual_level) {
  int level = usual_level;
  if (const char* const given = std::getenv("THREAD_LEVEL"))
    level = given == std::string_view("multiple") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, level, &provided);
}

}  // namespace copse::test
