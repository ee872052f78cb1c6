// Reductions with each kind of operator.
#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "timer.hpp"

namespace cells {
namespace {

// For any type that is a run of doubles.
// NOLINTNEXTLINE(readability-non-const-parameter): MPI's signature
void add_doubles(void* in, void* in_out, int* count, MPI_Datatype* type) {
  int bytes = 0;
  MPI_Type_size(*type, &bytes);
  const auto* const left = static_cast<const double*>(in);
  auto* const right = static_cast<double*>(in_out);
  const std::size_t doubles = static_cast<std::size_t>(*count) * bytes / sizeof(double);
  std::transform(left, left + doubles, right, right, std::plus());
}

struct Reduction {
  std::string name;
  MPI_Datatype type;
  MPI_Op op;
};

std::vector<Reduction> built_in_reductions() {
#define OF(type, op) {#type " " #op, MPI_##type, MPI_##op}
  // clang-format off
  return {OF(FLOAT, SUM), OF(FLOAT, MAX), OF(FLOAT, PROD), OF(DOUBLE, MAX), OF(DOUBLE, MIN),
          OF(INT, SUM), OF(INT, MAX), OF(INT, LAND), OF(INT, LXOR), OF(INT, BOR),
          OF(LONG, SUM), OF(LONG, PROD), OF(LONG, MIN), OF(UNSIGNED_LONG, MAX), OF(SHORT, SUM),
          OF(UINT8_T, SUM), OF(UINT8_T, PROD), OF(BYTE, BXOR), OF(C_BOOL, LOR),
          OF(LONG_DOUBLE, SUM), OF(LONG_DOUBLE, MAX),
          OF(C_DOUBLE_COMPLEX, SUM), OF(C_DOUBLE_COMPLEX, PROD), OF(C_FLOAT_COMPLEX, PROD),
          OF(DOUBLE_INT, MAXLOC), OF(FLOAT_INT, MINLOC), OF(2INT, MAXLOC), OF(SHORT_INT, MAXLOC),
          OF(LONG_INT, MINLOC), OF(LONG_DOUBLE_INT, MAXLOC)};
  // clang-format on
#undef OF
}

void time_reduction(Timer& timer, const Reduction& reduction) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  MPI_Type_get_extent(reduction.type, &lower_bound, &extent);
  for (const int bytes : {32, 4 * kib, 64 * kib, mib}) {
    const auto count = static_cast<int>(bytes / extent);
    timer.time("allreduce " + reduction.name, bytes, [&](Side side) {
      CALL(Allreduce, timer.in(), timer.out(), count, reduction.type, reduction.op, MPI_COMM_WORLD);
    });
    timer.time("reduce " + reduction.name, bytes, [&](Side side) {
      CALL(Reduce, timer.in(), timer.out(), count, reduction.type, reduction.op, 0, MPI_COMM_WORLD);
    });
  }
}

}  // namespace

void time_operators(Timer& timer) {
  MPI_Op commutative = MPI_OP_NULL;
  MPI_Op ordered = MPI_OP_NULL;
  MPI_Op_create(add_doubles, 1, &commutative);
  MPI_Op_create(add_doubles, 0, &ordered);
  for (const Reduction& reduction : built_in_reductions()) time_reduction(timer, reduction);
  time_reduction(timer, {"own operator", MPI_DOUBLE, commutative});
  time_reduction(timer, {"own ordered operator", MPI_DOUBLE, ordered});

  for (const int bytes : {64, 4 * kib, 64 * kib, mib, 8 * mib}) {
    const int count = bytes / static_cast<int>(sizeof(double));
    MPI_Datatype element = MPI_DATATYPE_NULL;
    MPI_Type_contiguous(count, MPI_DOUBLE, &element);
    MPI_Type_commit(&element);
    timer.time("allreduce of one element", bytes, [&](Side side) {
      CALL(Allreduce, timer.in(), timer.out(), 1, element, commutative, MPI_COMM_WORLD);
    });
    timer.time_nonblocking("iallreduce own operator", bytes, [&](Side side, MPI_Request* request) {
      CALL(Iallreduce, timer.in(), timer.out(), count, MPI_DOUBLE, commutative, MPI_COMM_WORLD,
           request);
    });
    MPI_Type_free(&element);
  }
  MPI_Op_free(&commutative);
  MPI_Op_free(&ordered);
}

}  // namespace cells
