#pragma once

#include <cstddef>
#include <cstdint>

#include "base/scratch.hpp"
#include "datav/view.hpp"

namespace copse::datav {

// An operator that works on copies of its operands, in a layout of its own. An operand that is yet
// to arrive can land where such a copy would be made, which saves a pass over it.
class LaidOutOperator {
 public:
  enum class Operand : std::uint8_t { left, right };

  // Where an operand of `bytes` should land: in `room`, or else in `free_result`. That is the
  // fold's result if it may be written already, and otherwise empty.
  virtual View landing_place(Operand operand, std::size_t bytes, Scratch& room,
                             const View& free_result) const = 0;
  // result = left (op) right. The operand that has `landed` may be spoilt.
  virtual void fold_landed(Operand landed, const View& left, const View& right,
                           const View& result) const = 0;

 protected:
  ~LaidOutOperator() = default;
};

}  // namespace copse::datav
