// An MPI program with a flaw for the profiler to find: it zooms into the Mandelbrot set, and gives
// each rank a band of rows, although some rows cost far more than others.
//
//   zoom [--deal]    deals the rows out in turn instead
#include <mpi.h>

#include <algorithm>
#include <complex>
#include <cstdio>
#include <numeric>
#include <string_view>
#include <vector>

namespace {

constexpr int width = 256;
constexpr int rows_per_rank = 64;
constexpr int most_steps = 400;
constexpr int frames = 200;

int steps_to_escape(std::complex<double> point) {
  int steps = 0;
  for (std::complex<double> z; steps < most_steps && std::norm(z) <= 4; ++steps) z = z * z + point;
  return steps;
}

// Spreads the shades evenly over the whole picture.
void equalise(std::vector<int>& pixels) {
  std::vector<int> histogram(most_steps + 1);
  for (const int pixel : pixels) ++histogram[pixel];
  MPI_Allreduce(MPI_IN_PLACE, histogram.data(), most_steps + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  std::partial_sum(histogram.begin(), histogram.end(), histogram.begin());
  for (int& pixel : pixels) pixel = static_cast<int>(255L * histogram[pixel] / histogram.back());
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool deals = argc > 1 && argv[1] == std::string_view("--deal");
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  constexpr int count = rows_per_rank * width;
  std::vector<int> pixels(count);
  std::vector<int> picture(rank == 0 ? pixels.size() * ranks : 0);
  double span = 8;
  for (int frame = 0; frame < frames; ++frame) {
    if (rank == 0) span *= 0.998;
    MPI_Bcast(&span, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < count; ++i) {
      const int row = deals ? i / width * ranks + rank : rank * rows_per_rank + i / width;
      pixels[i] = steps_to_escape({span / 2 * (1.0 * (i % width) / width - 0.6),
                                   span * (1.0 * row / (rows_per_rank * ranks) - 0.625)});
    }
    equalise(pixels);
    MPI_Gather(pixels.data(), count, MPI_INT, picture.data(), count, MPI_INT, 0, MPI_COMM_WORLD);
  }
  if (rank == 0)
    std::printf("%td pixels of the last frame are in the set\n", std::ranges::count(picture, 255));
  return MPI_Finalize();
}
