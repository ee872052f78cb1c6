// A tool as generators of wrappers write it: Fortran's mpi_init_ goes to the C wrapper, and that
// starts the MPI through Fortran's profiling name.
__attribute__((weak)) void pmpi_init_(int* code);  // which `copse run` itself lacks

// NOLINTBEGIN(misc-use-internal-linkage): both are exported

// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
int MPI_Init(int* argc, char*** argv) {
  (void)argc, (void)argv;
  int code = 0;
  pmpi_init_(&code);
  return code;
}

void mpi_init_(int* code) {
  int (*const volatile first_in_the_process)(int*, char***) = MPI_Init;
  *code = first_in_the_process(0, 0);
}

// NOLINTEND(misc-use-internal-linkage)
