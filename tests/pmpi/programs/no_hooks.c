// Takes away what lets the MPI call back into copse, as in an MPI that has only the standard's
// calls.
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static inline void tell_once(void) {
  static bool has_told = false;
  if (!has_told) fputs("a hook was refused\n", stderr);
  has_told = true;
}

#pragma GCC visibility push(default)

#ifdef OPEN_MPI
int opal_progress_register(int (*hook)(void)) {
  Dl_info home;
  if (dladdr(__extension__(void*) hook, &home) == 0 || strstr(home.dli_fname, "libcopse") == NULL) {
    int (*const next)(int (*)(void)) =
        __extension__(int (*)(int (*)(void))) dlsym(RTLD_NEXT, __func__);
    return next(hook);
  }
  tell_once();
  return 0;
}
#elif defined(MPICH)
int PMPIX_Grequest_start(MPI_Grequest_query_function* query_fn, MPI_Grequest_free_function* free_fn,
                         MPI_Grequest_cancel_function* cancel_fn,
                         MPIX_Grequest_poll_function* poll_fn, MPIX_Grequest_wait_function* wait_fn,
                         void* extra_state, MPI_Request* request) {
  (void)poll_fn;
  (void)wait_fn;
  tell_once();
  return PMPI_Grequest_start(query_fn, free_fn, cancel_fn, extra_state, request);
}
#endif
