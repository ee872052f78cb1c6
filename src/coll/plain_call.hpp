// Most calls are plain: of equal blocks in contiguous host memory, and with a built-in operator if
// they have any. A short one needs no selection, and runs in code that is compiled for its kind.
#pragma once

#include <cstddef>
#include <optional>

#include "coll/collective.hpp"

namespace copse::coll {

constexpr bool can_be_plain(Op op) { return has_equal_blocks(op); }
constexpr bool can_be_plain_in_place(Op op) {
  return works_in_place(op) && op != Op::barrier && op != Op::bcast && op != Op::scatter;
}

struct PlainCall {
  // Null unless the call is plain.
  static std::optional<PlainCall> of(const Collective& call) {
    const bool has_programs_operator =
        call.reduction != nullptr && call.reduction->context != nullptr;
    if (!can_be_plain(call.op) || call.may_be_on_gpu || call.has_overlap || call.has_short_input ||
        !call.input.is_contiguous() || !call.output.is_contiguous() || has_programs_operator ||
        (call.in_place && !can_be_plain_in_place(call.op))) {
      return {};
    }
    return PlainCall{call.in_place ? nullptr : call.input.data(), call.output.data(), call.bytes,
                     call.root, call.reduction};
  }

  const void* input = nullptr;  // null means in place
  void* output = nullptr;
  std::size_t bytes = 0;  // of the vector, or of one block
  int root = 0;
  const datav::Reduction* reduction = nullptr;
};

}  // namespace copse::coll
