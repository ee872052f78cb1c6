// A collective as the program gave it.
#pragma once

#include <mpi.h>

#include <cstdint>

namespace copse::pmpi {

// An array of counts or of displacements: ints, or 64-bit in a large-count call.
class Numbers {
 public:
  Numbers() = default;
  template <class Number>
  explicit Numbers(const Number* numbers) : numbers_(numbers), is_wide_(sizeof(Number) == 8) {}

  bool is_null() const { return numbers_ == nullptr; }
  std::int64_t operator[](int i) const {
    return is_wide_ ? static_cast<const std::int64_t*>(numbers_)[i]
                    : static_cast<const int*>(numbers_)[i];
  }

 private:
  const void* numbers_ = nullptr;
  bool is_wide_ = false;
};

// Blocks that differ from rank to rank.
struct Uneven {
  Numbers counts;
  Numbers displacements{};              // null in a reduce-scatter, whose blocks follow each other
  const MPI_Datatype* types = nullptr;  // in an alltoallw, whose displacements are then in bytes
};

struct Buffer {
  const void* data = nullptr;
  MPI_Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  const Uneven* uneven = nullptr;  // in place of `count`
};

// A bcast has only `receive`.
struct Arguments {
  Buffer send{};
  Buffer receive{};
  MPI_Op op = MPI_OP_NULL;
  int root = 0;
};

}  // namespace copse::pmpi
