// Collectives on derived datatypes.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "timer.hpp"

namespace cells {
namespace {

// So many elements of the type that `make` gives hold about the cell's bytes.
struct Recipe {
  std::string name;
  std::function<void(MPI_Datatype*)> make;
  int count = 1;
};

// NOLINTBEGIN(bugprone-random-generator-seed): all ranks and all runs make the same types

Recipe runs_of(int run_bytes, int bytes) {
  return {"runs of " + std::to_string(run_bytes), [=](MPI_Datatype* type) {
            MPI_Type_vector(bytes / run_bytes, run_bytes, 2 * run_bytes, MPI_BYTE, type);
          }};
}

// Of 1 to 3 doubles each.
Recipe irregular_blocks(int doubles) {
  std::minstd_rand random;
  std::vector<int> lengths;
  std::vector<int> starts;
  for (int left = doubles, start = 0; left > 0; left -= lengths.back()) {
    lengths.push_back(std::min(static_cast<int>(1 + random() % 3), left));
    starts.push_back(start);
    start += lengths.back() + static_cast<int>(1 + random() % 2);
  }
  return {"indexed", [=](MPI_Datatype* type) {
            MPI_Type_indexed(static_cast<int>(lengths.size()), lengths.data(), starts.data(),
                             MPI_DOUBLE, type);
          }};
}

Recipe shuffled(int doubles) {
  std::vector<int> starts(doubles);
  std::iota(starts.begin(), starts.end(), 0);
  std::ranges::shuffle(starts, std::minstd_rand());
  return {"shuffled", [=](MPI_Datatype* type) {
            MPI_Type_create_indexed_block(doubles, 1, starts.data(), MPI_DOUBLE, type);
          }};
}

// NOLINTEND(bugprone-random-generator-seed)

void make_particle(MPI_Datatype* type) {
  const std::array lengths{3, 1, 1, 2};
  const std::array<MPI_Aint, 4> offsets{0, 24, 32, 40};
  const std::array<MPI_Datatype, 4> types{MPI_DOUBLE, MPI_INT, MPI_CHAR, MPI_DOUBLE};
  MPI_Type_create_struct(4, lengths.data(), offsets.data(), types.data(), type);
}

Recipe interior_of_cube(int side) {
  return {"subarray", [=](MPI_Datatype* type) {
            const std::array sizes{side + 2, side + 2, side + 2};
            const std::array lengths{side, side, side};
            const std::array starts{1, 1, 1};
            MPI_Type_create_subarray(3, sizes.data(), lengths.data(), starts.data(), MPI_ORDER_C,
                                     MPI_DOUBLE, type);
          }};
}

Recipe transposed_square(int side) {
  return {"transposed", [=](MPI_Datatype* type) {
            MPI_Datatype strided = MPI_DATATYPE_NULL;
            MPI_Type_vector(side, 1, side, MPI_DOUBLE, &strided);
            MPI_Type_create_hvector(side, 1, sizeof(double), strided, type);
            MPI_Type_free(&strided);
          }};
}

Recipe cyclic_quarter_of_square(int side) {
  return {"darray", [=](MPI_Datatype* type) {
            const std::array sizes{side, side};
            const std::array<int, 2> kinds{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_CYCLIC};
            const std::array lengths{3, 3};
            const std::array grid{2, 2};
            MPI_Type_create_darray(4, 0, 2, sizes.data(), kinds.data(), lengths.data(), grid.data(),
                                   MPI_ORDER_C, MPI_DOUBLE, type);
          }};
}

std::vector<Recipe> recipes_for(int bytes) {
  const int doubles = bytes / static_cast<int>(sizeof(double));
  const auto side = static_cast<int>(std::sqrt(doubles));
  std::vector<Recipe> recipes{
      {"contiguous", [](MPI_Datatype* type) { MPI_Type_contiguous(4, MPI_DOUBLE, type); },
       doubles / 4},
      {"struct", make_particle, bytes / 45},
      irregular_blocks(doubles),
      shuffled(doubles),
      interior_of_cube(static_cast<int>(std::cbrt(doubles))),
      transposed_square(side),
      cyclic_quarter_of_square(2 * side)};
  for (const int run_bytes : {1, 3, 4, 8, 24, 128}) recipes.push_back(runs_of(run_bytes, bytes));
  return recipes;
}

MPI_Datatype committed(const Recipe& recipe) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  recipe.make(&type);
  MPI_Type_commit(&type);
  return type;
}

// The operator does nothing, so that only the way to it counts.
void time_type(Timer& timer, const std::string& name, int bytes, MPI_Datatype type, int count) {
  MPI_Op op = MPI_OP_NULL;
  MPI_Op_create([](void*, void*, int*, MPI_Datatype*) {}, 1, &op);
  timer.time("bcast " + name, bytes,
             [&](Side side) { CALL(Bcast, timer.out(), count, type, 0, MPI_COMM_WORLD); });
  timer.time("alltoall " + name, bytes, [&](Side side) {
    CALL(Alltoall, timer.in(), count, type, timer.out(), count, type, MPI_COMM_WORLD);
  });
  timer.time("allreduce " + name, bytes, [&](Side side) {
    CALL(Allreduce, timer.in(), timer.out(), count, type, op, MPI_COMM_WORLD);
  });
  MPI_Op_free(&op);
}

}  // namespace

void time_datatypes(Timer& timer) {
  for (const int bytes : {256, 8 * kib, 256 * kib, 2 * mib}) {
    time_type(timer, "pairs", bytes, MPI_DOUBLE_INT, bytes / 12);
    for (const Recipe& recipe : recipes_for(bytes)) {
      MPI_Datatype kept = committed(recipe);
      time_type(timer, recipe.name, bytes, kept, recipe.count);
      MPI_Type_free(&kept);
      timer.time("make, bcast and free " + recipe.name, bytes, [&](Side side) {
        MPI_Datatype type = committed(recipe);
        CALL(Bcast, timer.out(), recipe.count, type, 0, MPI_COMM_WORLD);
        MPI_Type_free(&type);
      });
    }
  }
}

}  // namespace cells
