#include "pytorch/tensors.hpp"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/view_as_real.h>

#include <bit>
#include <complex>
#include <span>
#include <unordered_set>

namespace copse::pytorch {
namespace {

using c10d::ReduceOp;

void require_servable(const at::Tensor& tensor) {
  TORCH_CHECK_VALUE(tensor.is_cpu(), "copse serves only CPU tensors, and this one is on ",
                    tensor.device(), ". Try the back end \"cpu:copse,cuda:nccl\"");
  TORCH_CHECK_VALUE(tensor.layout() == at::kStrided, "copse cannot serve a tensor of layout ",
                    tensor.layout(), " in this call. Convert it with to_dense()");
  TORCH_CHECK_VALUE(!tensor.is_nested() && !tensor.is_quantized(),
                    "copse cannot serve a nested or quantized tensor. Pass its plain values");
  TORCH_CHECK_VALUE(!tensor.is_conj() && !tensor.is_neg(),
                    "copse cannot serve a lazy view. Call resolve_conj() or resolve_neg() first");
}

Layout layout_of(const at::Tensor& tensor) {
  if (tensor.is_contiguous()) return Layout::contiguous(tensor.nbytes());
  Layout layout = Layout::contiguous(tensor.itemsize());
  for (std::int64_t axis = tensor.dim() - 1; axis >= 0; --axis) {
    const Dimension dimension{static_cast<std::size_t>(tensor.size(axis)),
                              tensor.stride(axis) * tensor.element_size()};
    layout = Layout::strided(dimension, layout);
  }
  return layout;
}

// `address_of` gives a tensor's first element.
Output bytes_of(at::TensorList tensors, auto address_of) {
  std::intptr_t base = 0;
  Layout::Builder all;
  for (const at::Tensor& tensor : tensors) {
    require_servable(tensor);
    if (tensor.numel() == 0) continue;
    const auto address = reinterpret_cast<std::intptr_t>(address_of(tensor));
    TORCH_CHECK_VALUE(tensor.storage().nbytes() > 0, "copse: a tensor's storage has been freed");
    if (base == 0) base = address;
    all.append(layout_of(tensor).shifted(address - base));
  }
  return {std::bit_cast<std::byte*>(base), std::move(all).finish()};
}

template <class T>
Output as(const Input& bytes) {
  return {static_cast<T*>(const_cast<void*>(bytes.base())), bytes.layout()};
}

auto conversion_for(at::ScalarType dtype, const ReduceOp& op) -> Output (*)(const Input&) {
  switch (dtype) {
    case at::kBool: return as<bool>;
    case at::kChar: return as<std::int8_t>;
    case at::kShort: return as<std::int16_t>;
    case at::kInt: return as<std::int32_t>;
    case at::kLong: return as<std::int64_t>;
    case at::kByte: return as<std::uint8_t>;
    case at::kUInt16: return as<std::uint16_t>;
    case at::kUInt32: return as<std::uint32_t>;
    case at::kUInt64: return as<std::uint64_t>;
    case at::kHalf: return as<Float16>;
    case at::kBFloat16: return as<BFloat16>;
    case at::kFloat: return as<float>;
    case at::kDouble: return as<double>;
    case at::kComplexFloat: return as<std::complex<float>>;
    case at::kComplexDouble: return as<std::complex<double>>;
    default:
      TORCH_CHECK_VALUE(dtype == at::kComplexHalf && op.op_ == ReduceOp::SUM,
                        "copse cannot reduce tensors of dtype ", dtype, ". Convert them first");
      return as<Float16>;
  }
}

// On booleans a sum is an OR and a product an AND, as in PyTorch's own arithmetic.
Operator operator_for(const ReduceOp& op, at::ScalarType dtype) {
  const bool is_bool = dtype == at::kBool;
  const bool has_bits = at::isIntegralType(dtype, true);
  const auto pick = [&](const char* name, bool is_defined, Operator on_numbers, Operator on_bools) {
    TORCH_CHECK_VALUE(is_defined, "copse: ReduceOp.", name, " is not defined on dtype ", dtype);
    return is_bool ? on_bools : on_numbers;
  };
  using enum Operator;
  switch (op.op_) {
    case ReduceOp::SUM: return pick("SUM", true, sum, logical_or);
    case ReduceOp::AVG: return pick("AVG", !is_bool, sum, sum);
    case ReduceOp::PREMUL_SUM: return pick("PREMUL_SUM", !has_bits, sum, sum);
    case ReduceOp::PRODUCT: return pick("PRODUCT", true, product, logical_and);
    case ReduceOp::MIN: return pick("MIN", !at::isComplexType(dtype), min, logical_and);
    case ReduceOp::MAX: return pick("MAX", !at::isComplexType(dtype), max, logical_or);
    case ReduceOp::BAND: return pick("BAND", has_bits, bit_and, logical_and);
    case ReduceOp::BOR: return pick("BOR", has_bits, bit_or, logical_or);
    case ReduceOp::BXOR: return pick("BXOR", has_bits, bit_xor, logical_xor);
    default: return pick("UNUSED", false, sum, sum);
  }
}

void divide(const at::Tensor& sum, int ranks) {
  if (at::isBarebonesUnsignedType(sum.scalar_type())) {  // which PyTorch can only convert and copy
    const at::Tensor wide = sum.to(at::kUInt64).contiguous();
    for (std::uint64_t& value : std::span(wide.mutable_data_ptr<std::uint64_t>(), wide.numel()))
      value /= ranks;
    sum.copy_(wide);
    return;
  }
  const at::Tensor parts = sum.is_complex() ? at::view_as_real(sum) : sum;
  parts.is_floating_point() ? parts.div_(ranks) : parts.div_(ranks, "trunc");
}

}  // namespace

Input input_of(at::TensorList tensors) {
  return static_cast<Input>(
      bytes_of(tensors, [](const at::Tensor& tensor) { return tensor.const_data_ptr(); }));
}

Output output_of(at::TensorList tensors) {
  return bytes_of(tensors, [](const at::Tensor& tensor) {
    TORCH_CHECK_VALUE(at::has_internal_overlap(tensor) != at::MemOverlap::Yes,
                      "copse cannot write to a tensor whose elements share memory, as those of an "
                      "expanded one do. Call clone() first");
    return tensor.mutable_data_ptr();
  });
}

Counts counts_of(at::TensorList tensors, std::size_t unit_bytes) {
  Counts counts;
  for (const at::Tensor& tensor : tensors) counts.push_back(tensor.nbytes() / unit_bytes);
  return counts;
}

void require_one_dtype(at::TensorList inputs, at::TensorList outputs) {
  if (inputs.empty() && outputs.empty()) return;
  const at::ScalarType dtype = (inputs.empty() ? outputs : inputs).front().scalar_type();
  for (const at::TensorList tensors : {inputs, outputs}) {
    for (const at::Tensor& tensor : tensors) {
      TORCH_CHECK_VALUE(tensor.scalar_type() == dtype,
                        "copse: the tensors of one call need one "
                        "dtype, but these have ",
                        dtype, " and ", tensor.scalar_type());
    }
  }
}

Tensors apart_from(at::TensorList inputs, at::TensorList outputs) {
  const auto storage_of = [](const at::Tensor& tensor) {
    require_servable(tensor);
    return tensor.storage().unsafeGetStorageImpl();
  };
  std::unordered_set<const c10::StorageImpl*> written;
  for (const at::Tensor& output : outputs) written.insert(storage_of(output));
  const at::AutoDispatchBelowADInplaceOrView untracked;
  Tensors apart = inputs.vec();
  for (at::Tensor& input : apart) {
    if (written.contains(storage_of(input))) input = input.clone();
  }
  return apart;
}

Reduction::Reduction(const ReduceOp& op, at::ScalarType dtype, int ranks)
    : given_(op),
      ranks_(ranks),
      with_type_(conversion_for(dtype, op)),
      operator_(operator_for(op, dtype)) {}

Reducer Reduction::op() const {
  if (given_.op_ == ReduceOp::AVG) return {operator_, 1};
  return {operator_, static_cast<std::uint8_t>(given_.op_ == ReduceOp::PREMUL_SUM ? 2 : 0)};
}

Tensors Reduction::operands(at::TensorList inputs) const {
  Tensors all = inputs.vec();
  if (given_.op_ != ReduceOp::PREMUL_SUM) return all;
  const auto* const factor =
      dynamic_cast<const c10d::NCCLPreMulSumSupplement*>(given_.supplement_.get());
  TORCH_CHECK_VALUE(factor != nullptr, "copse: ReduceOp.PREMUL_SUM has no factor");
  const at::AutoDispatchBelowADInplaceOrView untracked;
  for (at::Tensor& operand : all) {
    operand = operand.mul(factor->tensor_factor.defined() ? factor->tensor_factor.item()
                                                          : at::Scalar(factor->double_factor));
  }
  return all;
}

Input Reduction::input_in_place(at::TensorList operands, const Output& result) const {
  return static_cast<Input>(given_.op_ == ReduceOp::PREMUL_SUM ? typed(input_of(operands))
                                                               : typed(result));
}

// The step may run on any thread, whatever that one's modes of autograd and inference are.
std::function<void()> Reduction::conclusion(at::TensorList results) const {
  if (given_.op_ != ReduceOp::AVG) return {};
  return [sums = results.vec(), ranks = ranks_] {
    const at::AutoDispatchBelowADInplaceOrView untracked;
    for (const at::Tensor& sum : sums) divide(sum, ranks);
  };
}

}  // namespace copse::pytorch
