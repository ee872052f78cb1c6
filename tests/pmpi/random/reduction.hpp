// Operators with their types, and operands that give the same bits however a fold is bracketed.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "datatype.hpp"
#include "dice.hpp"
#include "failure.hpp"
#include "handle.hpp"
#include "support/affine.hpp"

namespace copse::test {

// `draw` and `fold` work on packed values.
struct Reduction {
  std::string name;
  Handle<MPI_Op> handle;
  Type type;
  void (*draw)(MPI_Op, int rank, std::uint64_t bits, void* value);
  void (*fold)(MPI_Op, void* left, const void* right);
  bool user_defined = false;
  // If set, the operator is not element-wise: this folds the last value of the whole vector.
  void (*fold_last)(void* left, const void* right) = nullptr;
};

// The count of the blocking reduction that is under way. For a reduce_scatter, of all its blocks.
inline int whole_vector_count = 0;

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

template <class T>
struct Number {
  // Unsigned sums wrap. No signed sum or product overflows with up to 127 ranks.
  static void draw(MPI_Op op, int rank, std::uint64_t bits, void* value) {
    const auto within = [bits](int bound) {
      return static_cast<T>(static_cast<int>(bits % (2 * bound + 1)) - bound);
    };
    if (op == MPI_PROD) {
      const int factor = rank < 4 ? 1 + static_cast<int>(bits % 3) : 1;
      return store(value, static_cast<T>(std::is_signed_v<T> && bits >> 63 ? -factor : factor));
    }
    if (op == MPI_LAND || op == MPI_LOR || op == MPI_LXOR) return store(value, within(1));
    const bool small = std::is_floating_point_v<T> || (op == MPI_SUM && std::is_signed_v<T>);
    store(value, small ? within(sizeof(T) == 1 ? 1 : 250) : static_cast<T>(bits));
  }

  static T apply(MPI_Op op, T left, T right) {
    if constexpr (std::is_integral_v<T>) {
      if (op == MPI_BAND) return left & right;
      if (op == MPI_BOR) return left | right;
      if (op == MPI_BXOR) return left ^ right;
      if (op == MPI_LAND) return left != 0 && right != 0;
      if (op == MPI_LOR) return left != 0 || right != 0;
      if (op == MPI_LXOR) return (left != 0) != (right != 0);
    }
    if (op == MPI_SUM) return left + right;
    if (op == MPI_PROD) return left * right;
    return (op == MPI_MIN) == (left < right) ? left : right;
  }

  static void fold(MPI_Op op, void* left, const void* right) {
    store(left, apply(op, load<T>(left), load<T>(right)));
  }

  static Reduction make(Dice& dice, MPI_Datatype type, const char* name) {
    using Named = std::pair<MPI_Op, const char*>;
    const std::array<Named, 12> operators{{{MPI_SUM, "sum"},
                                           {MPI_SUM, "sum"},
                                           {MPI_SUM, "sum"},
                                           {MPI_PROD, "prod"},
                                           {MPI_MIN, "min"},
                                           {MPI_MAX, "max"},
                                           {MPI_BAND, "band"},
                                           {MPI_BOR, "bor"},
                                           {MPI_BXOR, "bxor"},
                                           {MPI_LAND, "land"},
                                           {MPI_LOR, "lor"},
                                           {MPI_LXOR, "lxor"}}};
    const Named op = operators[dice.below(std::is_integral_v<T> ? operators.size() : 6)];
    return {op.second, predefined(op.first), basic(type, name, sizeof(T)), draw, fold};
  }
};

template <class T>
struct Located {
  struct [[gnu::packed]] Pair {
    T value;
    int index;
  };

  // Few values, so that ties are common, and indices in no order.
  static void draw(MPI_Op, int, std::uint64_t bits, void* value) {
    store(value,
          Pair{static_cast<T>(static_cast<int>(bits % 5) - 2), static_cast<int>(bits >> 40)});
  }

  static void fold(MPI_Op op, void* left, const void* right) {
    const auto old = load<Pair>(left);
    const auto next = load<Pair>(right);
    const bool better = op == MPI_MINLOC ? next.value < old.value : next.value > old.value;
    if (better || (next.value == old.value && next.index < old.index)) store(left, next);
  }

  static Reduction make(Dice& dice, MPI_Datatype type, const char* name) {
    const bool least = dice.one_in(2);
    return {least ? "minloc" : "maxloc", predefined<MPI_Op>(least ? MPI_MINLOC : MPI_MAXLOC),
            value_and_index(type, name, sizeof(T)), draw, fold};
  }
};

// Composes or adds affine maps that lie `Offset` bytes into every `Extent`.
template <bool Commutative, int Offset, int Extent>
struct UserDefined {
  static Affine apply(Affine left, Affine right) {
    return Commutative ? Affine{left.a + right.a, left.b + right.b} : left.then(right);
  }

  static void draw(MPI_Op, int rank, std::uint64_t bits, void* value) {
    store(value, Affine::of(rank, bits));
  }

  static void fold(MPI_Op, void* left, const void* right) {
    store(left, apply(load<Affine>(left), load<Affine>(right)));
  }

  // NOLINTNEXTLINE(readability-non-const-parameter)
  static void function(void* in, void* in_out, int* count, MPI_Datatype*) {
    for (MPI_Aint item = 0; item < *count; ++item) {
      char* right = static_cast<char*>(in_out) + Offset + item * Extent;
      const char* left = static_cast<char*>(in) + Offset + item * Extent;
      store(right, apply(load<Affine>(left), load<Affine>(right)));
    }
  }

  static void keep_greater(void* left, const void* right) {
    store(left, std::max(load<std::uint64_t>(left), load<std::uint64_t>(right)));
  }

  // As `function`, but it takes the maximum of the last item, so it must see the whole vector.
  // NOLINTNEXTLINE(readability-non-const-parameter)
  static void whole_function(void* in, void* in_out, int* count, MPI_Datatype* type) {
    if (*count != whole_vector_count)
      fail(fmt::format("the operator got {} of {} items", *count, whole_vector_count));
    if (*count == 0) return;
    int others = *count - 1;
    function(in, in_out, &others, type);
    const MPI_Aint last = Offset + MPI_Aint{others} * Extent;
    keep_greater(static_cast<char*>(in_out) + last, static_cast<char*>(in) + last);
  }

  static Reduction make(bool needs_whole) {
    Type type = basic(MPI_UINT64_T, "uint64", 8);
    if (Extent != 8) {
      const MPI_Aint offset = Offset;
      const Type inner = type;
      type = {derive(MPI_Type_create_hindexed_block, 1, 1, &offset, *inner.handle),
              fmt::format("uint64 at {}", offset)};
      append(type, inner, offset);
      type = resized(type, std::min(Offset, 0), Extent);
    } else if (!Commutative) {
      type = contiguous(2, basic(MPI_UINT32_T, "uint32", 4));
    }
    return {fmt::format("a {}commutative user operator{}", Commutative ? "" : "non-",
                        needs_whole ? " for whole vectors" : ""),
            construct(MPI_Op_free, MPI_Op_create, needs_whole ? whole_function : function,
                      Commutative ? 1 : 0),
            type,
            draw,
            fold,
            true,
            needs_whole ? keep_greater : nullptr};
  }
};

inline Reduction random_reduction(Dice& dice, bool gets_whole_vectors) {
  const bool needs_whole = dice.one_in(2) && gets_whole_vectors;
  switch (dice.below(22)) {
    case 0: return Number<std::int8_t>::make(dice, MPI_INT8_T, "int8");
    case 1: return Number<std::uint8_t>::make(dice, MPI_UNSIGNED_CHAR, "unsigned char");
    case 2: return Number<std::int16_t>::make(dice, MPI_SHORT, "short");
    case 3: return Number<std::uint16_t>::make(dice, MPI_UINT16_T, "uint16");
    case 4: return Number<unsigned>::make(dice, MPI_UNSIGNED, "unsigned");
    case 5: return Number<std::int64_t>::make(dice, MPI_LONG_LONG, "long long");
    case 6: return Number<std::uint64_t>::make(dice, MPI_UINT64_T, "uint64");
    case 7: return Number<float>::make(dice, MPI_FLOAT, "float");
    case 8:
    case 9: return Number<double>::make(dice, MPI_DOUBLE, "double");
    case 10: return Located<short>::make(dice, MPI_SHORT_INT, "short_int");
    case 11: return Located<int>::make(dice, MPI_2INT, "2int");
    case 12: return Located<double>::make(dice, MPI_DOUBLE_INT, "double_int");
    case 13: return UserDefined<true, 0, 8>::make(needs_whole);
    case 14: return UserDefined<true, 8, 24>::make(needs_whole);
    case 15: return UserDefined<false, 0, 8>::make(needs_whole);
    case 16: return UserDefined<false, 0, 16>::make(needs_whole);
    case 17: return UserDefined<false, 8, 24>::make(needs_whole);
    case 18: return UserDefined<false, -8, 16>::make(needs_whole);
    default: return Number<int>::make(dice, MPI_INT, "int");
  }
}

}  // namespace copse::test
