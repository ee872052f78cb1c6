#include "timer.hpp"

#include <algorithm>
#include <array>
#include <iostream>
#include <vector>

namespace cells {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{80} * mib;
constexpr double batch_seconds = 1.5e-3;
constexpr std::array sides{Side::copse, Side::mpi};

// Of one call, on the slowest rank.
double seconds_of(const Timer::Body& body, Side side, int calls) {
  PMPI_Barrier(MPI_COMM_WORLD);
  const double began = MPI_Wtime();
  for (int i = 0; i < calls; ++i) body(side);
  double seconds = MPI_Wtime() - began;
  PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return seconds / calls;
}

int calls_in_batch(const Timer::Body& body, Side side) {
  const double cold_seconds = seconds_of(body, side, 1);
  const double seconds = seconds_of(body, side, cold_seconds < 1e-4 ? 12 : 1);
  return static_cast<int>(std::clamp(batch_seconds / seconds, 1.0, 5000.0));
}

}  // namespace

Timer::Buffer Timer::make_buffer(bool uses_alloc_mem) {
  constexpr std::size_t count = buffer_bytes / sizeof(double);
  if (!uses_alloc_mem) {
    const auto vector = std::make_shared<std::vector<double>>(count);
    return {vector, vector->data()};
  }
  double* values = nullptr;
  MPI_Alloc_mem(buffer_bytes, MPI_INFO_NULL, static_cast<void*>(&values));
  std::fill_n(values, count, 0.0);
  return {values, MPI_Free_mem};
}

Timer::Timer(const std::string& pattern, int rounds, bool uses_alloc_mem)
    : pattern_(pattern),
      rounds_(rounds),
      in_(make_buffer(uses_alloc_mem)),
      out_(make_buffer(uses_alloc_mem)) {
  PMPI_Comm_rank(MPI_COMM_WORLD, &rank_);
  PMPI_Comm_size(MPI_COMM_WORLD, &ranks_);
}

bool Timer::is_wanted(const std::string& name, int bytes) const {
  return std::regex_search(name + " " + std::to_string(bytes), pattern_);
}

void Timer::time(const std::string& name, int bytes, const Body& body) const {
  if (!is_wanted(name, bytes)) return;
  const std::array calls{calls_in_batch(body, sides[0]), calls_in_batch(body, sides[1])};
  std::array<std::vector<double>, 2> seconds;
  for (int round = 0; round < rounds_; ++round) {
    for (const int i : {0, 1}) seconds[i].push_back(seconds_of(body, sides[i], calls[i]));
  }
  if (rank_ != 0) return;
  std::cout << name << '\t' << bytes;
  for (std::vector<double>& samples : seconds) {
    std::ranges::sort(samples);
    std::cout << '\t' << 1e6 * samples[rounds_ / 2];
  }
  std::cout << '\n' << std::flush;
}

void Timer::time_nonblocking(const std::string& name, int bytes, const Start& start) const {
  time(name, bytes, [&](Side side) {
    MPI_Request request = MPI_REQUEST_NULL;
    start(side, &request);
    CALL(Wait, &request, MPI_STATUS_IGNORE);  // NOLINT(*MPI-Checker): it does not see the start
  });
}

void Timer::time_persistent(const std::string& name, int bytes, const Start& set_up) const {
  if (!is_wanted(name, bytes)) return;
  std::array<MPI_Request, 2> requests{};
  const auto request_of = [&](Side side) { return &requests[static_cast<std::size_t>(side)]; };
  for (const Side side : sides) set_up(side, request_of(side));
  time(name, bytes, [&](Side side) {
    CALL(Start, request_of(side));
    CALL(Wait, request_of(side), MPI_STATUS_IGNORE);
  });
  for (const Side side : sides) CALL(Request_free, request_of(side));
}

}  // namespace cells
