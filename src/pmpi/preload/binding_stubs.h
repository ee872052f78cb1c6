// What Fortran's bindings call for a collective that makes a request. Each stub makes the usual
// call, and then lets the back end disguise the request (see abi/openmpi.hpp).
#pragma once

// The stub for an MPI_ function, or null if it needs none.
void* copse_find_binding_stub(const char* name);
