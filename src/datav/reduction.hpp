#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "copse/scalar.hpp"

namespace copse::datav {

class LaidOutOperator;
class View;

struct Builtin {
  Operator op;
  Scalar scalar;
};

struct Widening;

// An associative operator on packed elements.
struct Reduction {
  // out[i] = left[i] (op) right[i]. `out` may be `left` or `right`, but may not overlap them
  // otherwise. Nothing needs to be aligned.
  using Kernel = void (*)(const std::byte* left, const std::byte* right, std::byte* out,
                          std::size_t bytes, const void* context);

  Kernel kernel = nullptr;
  const void* context = nullptr;
  std::size_t element_bytes = 1;
  bool commutative = true;
  bool exact = false;  // no order of operations changes a bit of the result
  std::optional<Builtin> builtin{};
  // The operator may treat elements differently by their position. Unless the vector is made of
  // blocks, `element_bytes` is then its whole length.
  bool needs_whole_vector = false;
  // An operator that must have its operands laid out has this too, which spares packing them first.
  void (*view_kernel)(const View& left, const View& right, const View& out,
                      const void* context) = nullptr;
  const LaidOutOperator* laid_out = nullptr;  // of such an operator, if it gets whole vectors
  // If this is set, a rank that folds more than two operands at once rounds only the result.
  const Widening* widening = nullptr;
  // Ranks that give different numbers here are found to disagree about their call.
  std::uint16_t signature = 0;

  void fold(const std::byte* left, const std::byte* right, std::byte* out,
            std::size_t bytes) const {
    kernel(left, right, out, bytes, context);
  }
};

// How 16-bit floats are folded as floats. A conversion's buffers do not overlap.
struct Widening {
  using Conversion = void (*)(const std::byte* from, std::byte* to, std::size_t count);

  static constexpr std::size_t factor = 2;  // by which the elements grow

  Conversion widen;
  Conversion narrow;  // to the nearest, and from a tie to the even
  Reduction::Kernel fold;
};

constexpr std::size_t operator_count = static_cast<std::size_t>(Operator::max_location) + 1;
constexpr std::size_t scalar_count = static_cast<std::size_t>(Scalar::bfloat16) + 1;

// The instruction sets that kernels are built for. All give the same bits.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

std::string_view name(Isa isa);

// Those that this processor runs, the best last.
std::vector<Isa> usable_isas();

// The kernel is null where the operator is not defined on the type.
Reduction builtin_reduction(Operator op, Scalar scalar, Isa isa = usable_isas().back());

// The same for the best instruction set, from a table that lasts as long as the process. Null where
// the operator is not defined on the type.
const Reduction* find_builtin(Operator op, Scalar scalar);

// A logical operator on Fortran's LOGICAL of that size, whose result spells .TRUE. as its operands
// do. It lasts as long as the process. Null for another operator or size.
const Reduction* find_fortran_logical(Operator op, std::size_t element_bytes);

}  // namespace copse::datav
