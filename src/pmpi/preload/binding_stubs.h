// What Fortran's bindings call where the preload's own MPI_ function is not enough.
#pragma once

// The stub for an MPI_ function, or null if it needs none.
void* copse_find_binding_stub(const char* name);
