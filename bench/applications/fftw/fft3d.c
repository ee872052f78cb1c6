// Transforms a cube of complex numbers forth and back, as a split-step solver does.
//
//   fft3d EDGE STEPS
#include <complex.h>
#include <fftw3-mpi.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  const ptrdiff_t edge = strtol(argv[1], NULL, 10);
  const long steps = strtol(argv[2], NULL, 10);
  ptrdiff_t planes = 0;
  ptrdiff_t first_plane = 0;
  const ptrdiff_t room =
      fftw_mpi_local_size_3d(edge, edge, edge, MPI_COMM_WORLD, &planes, &first_plane);
  fftw_complex* const field = fftw_alloc_complex(room);
  fftw_complex* const spectrum = fftw_alloc_complex(room);
  fftw_plan forth = fftw_mpi_plan_dft_3d(edge, edge, edge, field, spectrum, MPI_COMM_WORLD,
                                         FFTW_FORWARD, FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_OUT);
  fftw_plan back = fftw_mpi_plan_dft_3d(edge, edge, edge, spectrum, field, MPI_COMM_WORLD,
                                        FFTW_BACKWARD, FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_IN);

  const ptrdiff_t cells = planes * edge * edge;
  const ptrdiff_t first_cell = first_plane * edge * edge;
  const double scale = 1.0 / (double)(edge * edge * edge);
  for (ptrdiff_t i = 0; i < cells; ++i) field[i] = sin(0.001 * (double)(first_cell + i));
  for (long step = 0; step < steps; ++step) {
    fftw_execute(forth);
    for (ptrdiff_t i = 0; i < cells; ++i) spectrum[i] *= scale;
    fftw_execute(back);
  }

  double norm = 0;
  for (ptrdiff_t i = 0; i < cells; ++i) norm += creal(field[i]) * creal(field[i]);
  MPI_Allreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (first_plane == 0) printf("norm %.15g\n", norm);
  return MPI_Finalize();
}
