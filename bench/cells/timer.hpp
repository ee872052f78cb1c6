// Times one cell of the sweep through copse and through the MPI, in turn and within one job.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <regex>
#include <string>
#include <vector>

// A call by the name that copse intercepts or by the MPI's own, as the variable `side` says.
#define CALL(name, ...) (side == Side::copse ? MPI_##name(__VA_ARGS__) : PMPI_##name(__VA_ARGS__))

namespace cells {

enum class Side : std::uint8_t { copse, mpi };

constexpr int kib = 1024;
constexpr int mib = kib * kib;

// Calls run back to back on unchanged buffers, so a rooted one shows its throughput.
class Timer {
 public:
  using Body = std::function<void(Side)>;
  using Start = std::function<void(Side, MPI_Request*)>;

  // It times the cells whose name and bytes, with a blank between, have a match of `pattern`.
  Timer(const std::string& pattern, int rounds);

  // Rank 0 prints the name, the bytes, and the median microseconds of copse and of the MPI.
  void time(const std::string& name, int bytes, const Body& body) const;
  // These two include the wait.
  void time_nonblocking(const std::string& name, int bytes, const Start& start) const;
  void time_persistent(const std::string& name, int bytes, const Start& set_up) const;

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  int next() const { return (rank_ + 1) % ranks_; }
  int previous() const { return (rank_ + ranks_ - 1) % ranks_; }

  // Each has 80 MiB.
  double* in() { return in_.data(); }
  double* out() { return out_.data(); }

 private:
  bool is_wanted(const std::string& name, int bytes) const;

  std::regex pattern_;
  int rounds_;
  int rank_ = 0;
  int ranks_ = 0;
  std::vector<double> in_;
  std::vector<double> out_;
};

// The groups of cells.
void time_collectives(Timer& timer);
void time_operators(Timer& timer);
void time_datatypes(Timer& timer);
void time_patterns(Timer& timer);

}  // namespace cells
