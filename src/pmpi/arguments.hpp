// A collective as the program gave it.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <optional>

namespace copse::pmpi {

// An array of counts or of displacements: ints, or 64-bit in a large-count call.
class Numbers {
 public:
  Numbers() = default;
  template <class Number>
  explicit Numbers(const Number* numbers) : numbers_(numbers), is_wide_(sizeof(Number) == 8) {}

  bool operator==(const Numbers&) const = default;  // the same array, not the same values
  bool is_null() const { return numbers_ == nullptr; }
  std::int64_t operator[](std::size_t i) const {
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
  std::optional<Uneven> uneven{};  // in place of `count`
};

// A bcast has only `receive`.
struct Arguments {
  MPI_Comm comm = MPI_COMM_NULL;
  Buffer send{};
  Buffer receive{};
  int root = 0;
  MPI_Op op = MPI_OP_NULL;
};

// The same call to the MPI. It refers to a function object, which must outlive it.
class MpiCall {
 public:
  template <class Function>
  explicit MpiCall(const Function& function)
      : function_(&function),
        call_([](const void* known) { return (*static_cast<const Function*>(known))(); }) {}

  int operator()() const { return call_(function_); }

 private:
  const void* function_;
  int (*call_)(const void*);
};

}  // namespace copse::pmpi
