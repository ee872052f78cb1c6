// MPI 4's large-count calls, or the ordinary ones on an MPI that has none.
#pragma once

#include <mpi.h>

namespace copse::test {

#if MPI_VERSION >= 4
using LargeCount = MPI_Count;
using LargeOffset = MPI_Aint;
using LargeBytes = MPI_Count;
#define LARGE(function) function##_c
#else
using LargeCount = int;
using LargeOffset = int;
using LargeBytes = MPI_Aint;
#define LARGE(function) function
#endif

}  // namespace copse::test
