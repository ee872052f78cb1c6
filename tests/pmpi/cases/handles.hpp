// Owning types for the tests' MPI objects.
#pragma once

#include <doctest/doctest.h>

#include "base/immovable.hpp"
#include "support/mpi4.hpp"

namespace copse::test {

constexpr int untouched = -1;  // fills what a call must leave alone

template <class Handle, int (*Free)(Handle*)>
class Owner : Immovable {
 public:
  ~Owner() { Free(&handle_); }
  operator Handle() const { return handle_; }  // NOLINT(google-explicit-constructor)

 protected:
  Handle* out() { return &handle_; }

 private:
  Handle handle_{};
};

// Made and committed by one of MPI's constructors.
class Type : public Owner<MPI_Datatype, MPI_Type_free> {
 public:
  explicit Type(auto constructor, const auto&... arguments) {
    constructor(arguments..., out());
    MPI_Type_commit(out());
  }
};

class Comm : public Owner<MPI_Comm, MPI_Comm_free> {
 public:
  explicit Comm(auto constructor, const auto&... arguments) { constructor(arguments..., out()); }
};

class Operator : public Owner<MPI_Op, MPI_Op_free> {
 public:
  Operator(MPI_User_function* function, bool commutative) {
    MPI_Op_create(function, commutative ? 1 : 0, out());
  }
};

inline int rank_in(MPI_Comm comm = MPI_COMM_WORLD) {
  int rank = 0;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

inline int size_of(MPI_Comm comm = MPI_COMM_WORLD) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

// Checks one sum, whose terms depend on `seed`.
inline void check_sum(MPI_Comm comm, int seed = 0) {
  const int own = seed + rank_in(comm);
  const int size = size_of(comm);
  int sum = 0;
  MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
  REQUIRE(sum == size * seed + size * (size - 1) / 2);
}

}  // namespace copse::test
