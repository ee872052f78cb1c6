// Tensors as copse's buffers. Strides and lists become layouts, so nothing is packed beforehand.
#pragma once

#include <ATen/core/Tensor.h>
#include <torch/csrc/distributed/c10d/Types.hpp>

#include <functional>
#include <vector>

#include "copse/collective.hpp"

namespace copse::pytorch {

using Tensors = std::vector<at::Tensor>;

// The bytes of some tensors, one after another, and each in the order of its indices. Both throw a
// ValueError for a tensor that copse cannot serve.
Input input_of(at::TensorList tensors);
Output output_of(at::TensorList tensors);

// The length of each tensor, in units of `unit_bytes`.
Counts counts_of(at::TensorList tensors, std::size_t unit_bytes = 1);

void require_one_dtype(at::TensorList inputs, at::TensorList outputs);

// `inputs`, with a copy in place of each that shares its storage with an output. copse cannot tell
// whether buffers with gaps overlap.
Tensors apart_from(at::TensorList inputs, at::TensorList outputs);

// A ReduceOp on one dtype, as an operator of copse's with perhaps a step before or after it.
class Reduction {
 public:
  // Throws a ValueError if the operator is not defined on the dtype.
  Reduction(const c10d::ReduceOp& op, at::ScalarType dtype, int ranks);

  // Its label tells AVG and PREMUL_SUM from a plain sum.
  Reducer op() const;
  // The same bytes, as elements of the dtype.
  Output typed(const Input& bytes) const { return with_type_(bytes); }

  // What a rank gives: `inputs`, or for PREMUL_SUM their products with its factor.
  Tensors operands(at::TensorList inputs) const;
  // The typed bytes of the operands() of tensors that also take the `result`.
  Input input_in_place(at::TensorList operands, const Output& result) const;
  // For AVG, the step that makes averages of the sums. Empty for any other operator.
  std::function<void()> conclusion(at::TensorList results) const;

 private:
  c10d::ReduceOp given_;
  int ranks_;
  Output (*with_type_)(const Input& bytes);
  Operator operator_;
};

}  // namespace copse::pytorch
