#include "pytorch/sparse.hpp"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/ops/_sparse_coo_tensor_unsafe.h>
#include <c10/util/accumulate.h>

#include <array>

#include "copse/arithmetic.hpp"

namespace copse::pytorch {
namespace {

constexpr const char* sparse_title = "copse:sparse_all_reduce";

// Throws if some rank's tensor has another shape or dtype.
Counts entries_of_ranks(Group& group, int ranks, const at::Tensor& own, Milliseconds timeout) {
  struct Description {
    std::uint64_t kind;
    std::size_t entries;
  };
  const Description mine{digest(c10::str(own.sizes(), own.sparse_dim(), own.scalar_type())),
                         static_cast<std::size_t>(own._nnz())};
  std::vector<Description> all(ranks);
  std::array exchange{allgather(one(mine), all)};
  group.submit({sparse_title, c10d::OpType::ALLGATHER}, exchange, {timeout, false});
  Counts entries;
  for (const Description& other : all) {
    if (other.kind != mine.kind) {
      std::rethrow_exception(python_error(
          {Fault::mismatch, c10::str("rank ", group.job_rank(static_cast<int>(entries.size())),
                                     " has a sparse tensor of another shape or dtype than ",
                                     own.sizes(), " and ", own.scalar_type())}));
    }
    entries.push_back(other.entries);
  }
  return entries;
}

// Makes `all`, which gets each rank's rows, and returns the collective that fills it.
Collective gather_rows(const at::Tensor& own, Counts rows, at::Tensor& all) {
  std::vector<std::int64_t> sizes = own.sizes().vec();
  const std::size_t row_bytes = c10::multiply_integers(own.sizes().slice(1)) * own.itemsize();
  sizes[0] = c10::sum_integers(rows);
  all = own.new_empty(sizes);
  for (std::size_t& count : rows) count *= row_bytes;
  return allgatherv(input_of(own), output_of(all), std::move(rows));
}

}  // namespace

c10::intrusive_ptr<Work> allreduce_sparse(Group& group, int ranks, const at::Tensor& tensor,
                                          const c10d::ReduceOp& op, Group::Manner manner) {
  TORCH_CHECK_VALUE(op.op_ == c10d::ReduceOp::SUM || op.op_ == c10d::ReduceOp::AVG,
                    "copse reduces sparse tensors only with ReduceOp.SUM or ReduceOp.AVG");
  const Reduction reduction(op, tensor.scalar_type(), ranks);
  const at::AutoDispatchBelowADInplaceOrView untracked;
  const at::Tensor own = tensor.coalesce();
  const Counts entries = entries_of_ranks(group, ranks, own, manner.timeout);
  const Tensors parts{own._indices().t(), own._values()};
  at::Tensor indices;
  at::Tensor values;
  std::array gathers{gather_rows(parts[0], entries, indices),
                     gather_rows(parts[1], entries, values)};
  const auto add_up = [=] {
    const at::AutoDispatchBelowADInplaceOrView still_untracked;
    const at::Tensor sum =
        at::_sparse_coo_tensor_unsafe(indices.t(), values, tensor.sizes(), tensor.options())
            .coalesce();
    if (const auto average = reduction.conclusion(sum._values())) average();
    tensor.copy_(sum);
  };
  return group.submit({sparse_title, c10d::OpType::_ALLREDUCE_SPARSE, {tensor}, parts, add_up},
                      gathers, manner);
}

}  // namespace copse::pytorch
