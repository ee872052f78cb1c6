// The whole C++ API but for copse/mpi.hpp. docs/api.md explains it.
#pragma once

#include "copse/halo.hpp"
#include "copse/offload.hpp"
#include "copse/runtime.hpp"
#include "copse/shared_vector.hpp"
