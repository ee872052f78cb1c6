#pragma once

// Finds the MPI that the program has loaded and opens the matching back end. For each of `names`,
// `targets` gets the back end's function, or else the MPI's, or else null.
void copse_load(const char* const names[], void* targets[], int count);
