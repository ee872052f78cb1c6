// The part of entry_list.h that has the functions which make intracommunicators.
#pragma once

#define COPSE_CONSTRUCTORS(X)
#define COPSE_MPICH_FORTRAN_CONSTRUCTORS(X)
