// Writes snapshots of a cube that is split along its last axis, and reads each one back.
//
//   snap STEPS
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { edge = 64 };

int main(int argc, char** argv) {
  static double written[edge * edge * edge];
  static double read_back[edge * edge * edge];
  MPI_Init(&argc, &argv);
  const long steps = strtol(argv[1], NULL, 10);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const hsize_t whole[] = {edge, edge, edge};
  const hsize_t own[] = {edge, edge, edge / ranks};
  const hsize_t start[] = {0, 0, rank * own[2]};
  const hsize_t cells = own[0] * own[1] * own[2];

  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  const hid_t transfer = H5Pcreate(H5P_DATASET_XFER);
  H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL);
  H5Pset_dxpl_mpio(transfer, H5FD_MPIO_COLLECTIVE);
  const hid_t file = H5Fcreate("snap.h5", H5F_ACC_TRUNC, H5P_DEFAULT, access);
  const hid_t in_file = H5Screate_simple(3, whole, NULL);
  const hid_t in_memory = H5Screate_simple(3, own, NULL);
  const hid_t set =
      H5Dcreate(file, "u", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, own, NULL);

  double sum = 0;
  for (long step = 0; step < steps; ++step) {
    for (hsize_t i = 0; i < cells; ++i) written[i] = (double)(step + rank + i % 7);
    H5Dwrite(set, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, written);
    H5Dread(set, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer, read_back);
    for (hsize_t i = 0; i < cells; ++i) sum += read_back[i];
  }
  H5Dclose(set);
  H5Fclose(file);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) printf("sum %.0f\n", sum);
  return MPI_Finalize();
}
