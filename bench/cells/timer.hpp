// Times one cell of the sweep through copse and through the MPI, in turn and within one job.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <regex>
#include <string>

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
  Timer(const std::string& pattern, int rounds, bool uses_alloc_mem);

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
  double* in() { return in_.get(); }
  double* out() { return out_.get(); }

 private:
  using Buffer = std::shared_ptr<double>;

  static Buffer make_buffer(bool uses_alloc_mem);
  bool is_wanted(const std::string& name, int bytes) const;

  std::regex pattern_;
  int rounds_;
  int rank_ = 0;
  int ranks_ = 0;
  Buffer in_;
  Buffer out_;
};

// The groups of cells.
void time_collectives(Timer& timer);
void time_operators(Timer& timer);
void time_datatypes(Timer& timer);
void time_patterns(Timer& timer);

}  // namespace cells
