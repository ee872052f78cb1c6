// An ordinary MPI program that knows nothing of copse: conjugate gradients for -u'' = f on a line.
// Like most Krylov solvers on few unknowns per rank, it spends its time in collectives.
#include <mpi.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

namespace {

using Vector = std::vector<double>;

constexpr int points_per_rank = 100;
constexpr int solves = 1000;

struct Line {
  Line() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    ends.resize(ranks);
  }

  // out = -u'', with zero beyond both ends of the line.
  void apply(const Vector& u, Vector& out) {
    const std::array own{u.front(), u.back()};
    MPI_Allgather(own.data(), 2, MPI_DOUBLE, ends.data(), 2, MPI_DOUBLE, MPI_COMM_WORLD);
    const double before = rank > 0 ? ends[rank - 1][1] : 0;
    const double after = rank + 1 < ranks ? ends[rank + 1][0] : 0;
    out.front() = 2 * u[0] - before - u[1];
    for (int i = 1; i + 1 < points_per_rank; ++i) out[i] = 2 * u[i] - u[i - 1] - u[i + 1];
    out.back() = 2 * u.back() - u[points_per_rank - 2] - after;
  }

  int rank = 0;
  int ranks = 0;
  std::vector<std::array<double, 2>> ends;
};

double dot(const Vector& a, const Vector& b) {
  double sum = std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return sum;
}

Vector solve(Line& line, Vector residual) {
  Vector u(points_per_rank);
  Vector direction = residual;
  Vector image(points_per_rank);
  double norm = dot(residual, residual);
  for (const double goal = 1e-24 * norm; norm > goal;) {
    line.apply(direction, image);
    const double step = norm / dot(direction, image);
    for (int i = 0; i < points_per_rank; ++i) {
      u[i] += step * direction[i];
      residual[i] -= step * image[i];
    }
    const double previous = norm;
    norm = dot(residual, residual);
    const double turn = norm / previous;
    for (int i = 0; i < points_per_rank; ++i) direction[i] = residual[i] + turn * direction[i];
  }
  return u;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  Line line;
  Vector exact(points_per_rank);
  for (int i = 0; i < points_per_rank; ++i) {
    exact[i] = std::sin(std::sqrt(1.0 + line.rank * points_per_rank + i));
  }
  Vector source(points_per_rank);
  line.apply(exact, source);

  const double start = MPI_Wtime();
  double error = 0;
  for (int round = 0; round < solves; ++round) {
    const Vector u = solve(line, source);
    for (int i = 0; i < points_per_rank; ++i) error = std::fmax(error, std::abs(u[i] - exact[i]));
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  if (line.rank == 0) {
    std::printf("%d solves on %d ranks, largest error %.1e, %.3f s\n", solves, line.ranks, error,
                MPI_Wtime() - start);
  }
  MPI_Finalize();
  return error < 1e-6 ? 0 : 1;
}
