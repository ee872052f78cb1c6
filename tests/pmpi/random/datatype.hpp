// Random datatypes of a given signature, each with a type map worked out here.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "dice.hpp"
#include "handle.hpp"

namespace copse::test {

struct Type {
  int size() const { return static_cast<int>(map.size()); }
  MPI_Aint upper() const { return lower + extent; }

  Handle<MPI_Datatype> handle;
  std::string name;
  std::vector<MPI_Aint> map;  // The offset of each byte, in the order of transfer.
  MPI_Aint lower = 0;
  MPI_Aint extent = 0;
};

Handle<MPI_Datatype> derive(auto constructor, auto... arguments) {
  auto handle = construct(MPI_Type_free, constructor, arguments...);
  MPI_Type_commit(handle.get());
  return handle;
}

// Extends the type map and its bounds by adjacent copies of `inner`.
inline void append(Type& type, const Type& inner, MPI_Aint offset, int copies = 1) {
  if (copies == 0) return;
  const MPI_Aint lower = offset + inner.lower;
  const MPI_Aint upper = lower + copies * inner.extent;
  const MPI_Aint greatest = type.map.empty() ? upper : std::max(upper, type.upper());
  type.lower = type.map.empty() ? lower : std::min(lower, type.lower);
  type.extent = greatest - type.lower;
  for (int copy = 0; copy < copies; ++copy, offset += inner.extent) {
    for (const MPI_Aint byte : inner.map) type.map.push_back(offset + byte);
  }
}

inline Type basic(MPI_Datatype handle, const char* name, int bytes) {
  Type type{predefined(handle), name, {}, 0, bytes};
  for (int byte = 0; byte < bytes; ++byte) type.map.push_back(byte);
  return type;
}

// One of the types of MPI_MINLOC.
inline Type value_and_index(MPI_Datatype handle, const char* name, int value_bytes) {
  const int half = std::max(value_bytes, 4);
  Type type = basic(handle, name, value_bytes);
  append(type, basic(MPI_INT, "int", 4), half);
  type.extent = 2 * half;
  return type;
}

inline Type resized(const Type& inner, MPI_Aint lower, MPI_Aint extent) {
  return {derive(MPI_Type_create_resized, *inner.handle, lower, extent),
          fmt::format("resized({}, {}, {})", lower, extent, inner.name), inner.map, lower, extent};
}

inline Type contiguous(int copies, const Type& inner) {
  Type type{derive(MPI_Type_contiguous, copies, *inner.handle),
            fmt::format("contiguous({}, {})", copies, inner.name)};
  append(type, inner, 0, copies);
  return type;
}

inline Type strided(int blocks, int length, int stride, const Type& inner) {
  Type type{derive(MPI_Type_vector, blocks, length, stride, *inner.handle),
            fmt::format("vector({}, {}, {}, {})", blocks, length, stride, inner.name)};
  for (int block = 0; block < blocks; ++block) {
    append(type, inner, inner.extent * stride * block, length);
  }
  return type;
}

inline Type byte_strided(int blocks, int length, MPI_Aint stride, const Type& inner) {
  Type type{derive(MPI_Type_create_hvector, blocks, length, stride, *inner.handle),
            fmt::format("hvector({}, {}, {}, {})", blocks, length, stride, inner.name)};
  for (int block = 0; block < blocks; ++block) append(type, inner, stride * block, length);
  return type;
}

inline Type indexed(Dice& dice, int copies, const Type& inner) {
  std::vector<int> lengths;
  const int longest = dice.between(1, copies);
  for (int left = copies; left > 0; left -= lengths.back()) {
    lengths.push_back(dice.between(0, std::min(left, longest)));
  }
  std::vector<int> starts(lengths.size());
  int next = 0;
  for (const int block : dice.order(lengths.size())) {
    starts[block] = next + (dice.one_in(3) ? 1 : 0);
    next = starts[block] + lengths[block];
  }
  const int blocks = static_cast<int>(lengths.size());
  Type type{derive(MPI_Type_indexed, blocks, lengths.data(), starts.data(), *inner.handle),
            fmt::format("indexed({} in {} blocks, {})", copies, blocks, inner.name)};
  for (int block = 0; block < blocks; ++block) {
    append(type, inner, starts[block] * inner.extent, lengths[block]);
  }
  return type;
}

inline Type subarray(Dice& dice, int rows, int columns, const Type& inner) {
  std::array part{rows, columns};
  std::array whole{rows + dice.below(2), columns + dice.below(2)};
  std::array start{dice.between(0, whole[0] - rows), dice.between(0, whole[1] - columns)};
  Type type{.name = fmt::format("subarray({}x{} of {}x{}, {})", rows, columns, whole[0], whole[1],
                                inner.name)};
  for (int row = start[0]; row < start[0] + rows; ++row) {
    append(type, inner, inner.extent * (row * whole[1] + start[1]), columns);
  }
  const int order = dice.one_in(2) ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
  if (order == MPI_ORDER_FORTRAN) {
    for (auto* pair : {&part, &whole, &start}) std::swap(pair->front(), pair->back());
  }
  type.handle = derive(MPI_Type_create_subarray, 2, whole.data(), part.data(), start.data(), order,
                       *inner.handle);
  type.lower = 0;
  type.extent = inner.extent * whole[0] * whole[1];
  return type;
}

// Its fields lie in either order. It is resized, since MPIs pad a struct as they see fit.
inline Type structure(Dice& dice, std::array<int, 2> lengths, const Type& first,
                      const Type& second) {
  const std::array fields{&first, &second};
  const std::array handles{*first.handle, *second.handle};
  std::array<MPI_Aint, 2> offsets{};
  MPI_Aint next = 0;
  for (const int field : dice.order(2)) {
    next += dice.among({0, 0, 8});
    offsets[field] = next - fields[field]->lower;
    next += divide_up<MPI_Aint>(lengths[field] * fields[field]->extent, 8) * 8;
  }
  Type type{derive(MPI_Type_create_struct, 2, lengths.data(), offsets.data(), handles.data()),
            fmt::format("struct({} {} at {}, {} {} at {})", lengths[0], first.name, offsets[0],
                        lengths[1], second.name, offsets[1])};
  append(type, first, offsets[0], lengths[0]);
  append(type, second, offsets[1], lengths[1]);
  return resized(type, 0, next);
}

// A signature repeats one element, known by its size. That of 12 bytes is a double and an int.
constexpr std::array element_sizes{1, 2, 4, 4, 8, 8, 12};

inline Type element(Dice& dice, int bytes) {
  switch (bytes) {
    case 1: return basic(MPI_BYTE, "byte", 1);
    case 2: return basic(MPI_SHORT, "short", 2);
    case 4: return basic(MPI_INT, "int", 4);
    case 8: return basic(MPI_DOUBLE, "double", 8);
    default:
      if (dice.one_in(2)) return value_and_index(MPI_DOUBLE_INT, "double_int", 8);
      return structure(dice, {1, 1}, element(dice, 8), element(dice, 4));
  }
}

// Its data lies within its bounds and covers no byte twice, so it can receive.
inline Type random_type(Dice& dice, int element_bytes, int elements, int depth) {
  if (depth == 0) {
    const Type one = element(dice, element_bytes);
    return elements == 1 ? one : contiguous(elements, one);
  }
  const int copies = dice.divisor(elements);
  const int blocks = dice.divisor(copies);
  const int length = copies / blocks;
  const Type inner = random_type(dice, element_bytes, elements / copies, depth - 1);
  const int gap = dice.below(2);
  const int gap_bytes = gap * std::min(element_bytes, 8);
  const int direction = dice.one_in(6) ? -1 : 1;
  switch (dice.below(7)) {
    case 0: return strided(blocks, length, direction * (length + gap), inner);
    case 1:
      return byte_strided(blocks, length, direction * (length * inner.extent + gap_bytes), inner);
    case 2: return indexed(dice, copies, inner);
    case 3:
      if (inner.lower != 0) break;
      return subarray(dice, blocks, length, inner);
    case 4: {
      const int first = dice.between(1, copies);
      const Type other = random_type(dice, element_bytes, elements / copies, depth - 1);
      return structure(dice, {first, copies - first}, inner, other);
    }
    case 5: {
      const Type whole = copies == 1 ? inner : contiguous(copies, inner);
      return resized(whole, whole.lower - dice.below(2) * gap_bytes, whole.extent + gap_bytes);
    }
    default: break;
  }
  return contiguous(copies, inner);
}

}  // namespace copse::test
