#include "pytorch/backend.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "pytorch/job.hpp"
#include "pytorch/process.hpp"
#include "pytorch/sparse.hpp"

namespace copse::pytorch {
namespace {

using c10d::OpType;

// PyTorch's interface has lists where a process once had a tensor on each of its GPUs.
template <class T>
const T& only(const std::vector<T>& list) {
  TORCH_CHECK_VALUE(list.size() == 1, "copse takes one tensor or list from a rank, and not ",
                    list.size());
  return list.front();
}

Group::Manner manner_of(const auto& options) { return {options.timeout, options.asyncOp}; }

bool are_equal(const Counts& counts) {
  return std::ranges::adjacent_find(counts, std::not_equal_to()) == counts.end();
}

void require_equal_sizes(const Tensors& list) {
  TORCH_CHECK_VALUE(are_equal(counts_of(list)),
                    "copse: the tensors of the root's list differ in size");
}

void require_pairs(const Tensors& outputs, const Tensors& inputs) {
  TORCH_CHECK_VALUE(outputs.size() == inputs.size(), "copse: there are ", outputs.size(),
                    " outputs for ", inputs.size(), " inputs");
}

}  // namespace

Backend::Backend(const c10d::DistributedBackendOptions& options, const std::string& library)
    : c10d::Backend(options.group_rank, options.group_size),
      group_(the_only<Job>().open(options, library)) {
  init();
}

Backend::~Backend() {
  try {
    shutdown();
  } catch (const std::exception& error) {
    TORCH_WARN("copse: ", error.what());
  }
}

void Backend::shutdown() {
  if (is_open_.exchange(false, std::memory_order_relaxed)) the_only<Job>().close(group_);
}

void Backend::abort() {
  require_no_fork();
  group_->revoke("it has aborted the process group");
  shutdown();
}

Backend::Handle Backend::submit(Operation operation, Collective collective, const auto& options) {
  require_one_dtype(operation.inputs, operation.results);
  return group_->submit(std::move(operation), {&collective, 1}, manner_of(options));
}

int Backend::checked_root(std::int64_t root) const {
  TORCH_CHECK_VALUE(root >= 0 && root < size_, "copse: there is no root ", root,
                    ": the group has 0 to ", size_ - 1);
  return static_cast<int>(root);
}

Tensors Backend::one_for_each_rank(const Tensors& list) const {
  TORCH_CHECK_VALUE(std::ssize(list) == size_, "copse: a list has ", list.size(), " tensors for ",
                    size_, " ranks");
  return list;
}

Backend::Handle Backend::barrier(const c10d::BarrierOptions& options) {
  return submit({"copse:barrier", OpType::BARRIER}, copse::barrier(), options);
}

Backend::Handle Backend::broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) {
  return submit({"copse:broadcast", OpType::BROADCAST, tensors},
                bcast(output_of(only(tensors)), checked_root(options.rootRank)), options);
}

// Reductions

Backend::Handle Backend::allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) {
  if (only(tensors).is_sparse()) return allreduce_sparse(tensors, options);
  return allreduce_coalesced(tensors, {options});
}

Backend::Handle Backend::allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) {
  return pytorch::allreduce_sparse(*group_, size_, only(tensors), options.reduceOp,
                                   manner_of(options));
}

Backend::Handle Backend::allreduce_coalesced(Tensors& tensors,
                                             const c10d::AllreduceCoalescedOptions& options) {
  TORCH_CHECK_VALUE(!tensors.empty(), "copse: there is no tensor to reduce");
  const Output result = output_of(tensors);
  const Reduction reduction(options.reduceOp, tensors.front().scalar_type(), size_);
  const Tensors operands = reduction.operands(tensors);
  Operation operation{"copse:all_reduce", OpType::ALLREDUCE, tensors, operands,
                      reduction.conclusion(tensors)};
  return submit(std::move(operation),
                copse::allreduce(reduction.input_in_place(operands, result),
                                 reduction.typed(result), reduction.op()),
                options);
}

Backend::Handle Backend::reduce(Tensors& tensors, const c10d::ReduceOptions& options) {
  const Output result = output_of(only(tensors));
  const Reduction reduction(options.reduceOp, tensors.front().scalar_type(), size_);
  const Tensors operands = reduction.operands(tensors);
  const int root = checked_root(options.rootRank);
  Operation operation{"copse:reduce", OpType::REDUCE, tensors, operands,
                      reduction.conclusion(rank_ == root ? tensors : Tensors())};
  return submit(std::move(operation),
                copse::reduce(reduction.input_in_place(operands, result), reduction.typed(result),
                              reduction.op(), root),
                options);
}

Backend::Handle Backend::reduce_scatter(Tensors& outputs, Lists& inputs,
                                        const c10d::ReduceScatterOptions& options) {
  const Output result = output_of(only(outputs));
  const Reduction reduction(options.reduceOp, outputs.front().scalar_type(), size_);
  const Tensors operands = reduction.operands(one_for_each_rank(only(inputs)));
  const Input all = reduction.typed(input_of(operands));
  const Counts counts = counts_of(operands, all.element_bytes());
  Operation operation{"copse:reduce_scatter", OpType::REDUCE_SCATTER, outputs, operands,
                      reduction.conclusion(outputs)};
  return submit(std::move(operation),
                are_equal(counts)
                    ? reduce_scatter_block(all, reduction.typed(result), reduction.op())
                    : copse::reduce_scatter(all, counts, reduction.typed(result), reduction.op()),
                options);
}

Backend::Handle Backend::_reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                                              const c10d::ReduceScatterOptions& options) {
  Tensors outputs{output};
  Tensors inputs{input};
  return reduce_scatter_tensor_coalesced(outputs, inputs, options);
}

Backend::Handle Backend::reduce_scatter_tensor_coalesced(
    Tensors& outputs, Tensors& inputs, const c10d::ReduceScatterOptions& options) {
  require_pairs(outputs, inputs);
  Operation operation{"copse:reduce_scatter", OpType::_REDUCE_SCATTER_BASE, outputs};
  std::vector<Collective> collectives;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_one_dtype(inputs[i], outputs[i]);
    const Output result = output_of(outputs[i]);
    const Reduction reduction(options.reduceOp, outputs[i].scalar_type(), size_);
    const at::Tensor& operand =
        operation.inputs.emplace_back(reduction.operands(inputs[i]).front());
    collectives.push_back(reduce_scatter_block(reduction.typed(input_of(operand)),
                                               reduction.typed(result), reduction.op()));
    if (i == 0) operation.conclude = reduction.conclusion(outputs);
  }
  return group_->submit(std::move(operation), collectives, manner_of(options));
}

// Blocks

Backend::Handle Backend::gather(Lists& outputs, Tensors& inputs,
                                const c10d::GatherOptions& options) {
  return gather_into(rank_ == options.rootRank ? one_for_each_rank(only(outputs)) : Tensors(),
                     only(inputs), options);
}

Backend::Handle Backend::gather_single(at::Tensor& output, at::Tensor& input,
                                       const c10d::GatherOptions& options) {
  return gather_into(rank_ == options.rootRank ? Tensors{output} : Tensors(), input, options);
}

Backend::Handle Backend::gather_into(const Tensors& all, const at::Tensor& input,
                                     const c10d::GatherOptions& options) {
  const Tensors own = apart_from(input, all);
  require_equal_sizes(all);
  return submit({"copse:gather", OpType::GATHER, all, own},
                copse::gather(input_of(own), output_of(all), checked_root(options.rootRank)),
                options);
}

Backend::Handle Backend::scatter(Tensors& outputs, Lists& inputs,
                                 const c10d::ScatterOptions& options) {
  const int root = checked_root(options.rootRank);
  const Tensors all =
      apart_from(rank_ == root ? one_for_each_rank(only(inputs)) : Tensors(), only(outputs));
  require_equal_sizes(all);
  return submit({"copse:scatter", OpType::SCATTER, outputs, all},
                copse::scatter(input_of(all), output_of(outputs), root), options);
}

Backend::Handle Backend::allgather(Lists& outputs, Tensors& inputs,
                                   const c10d::AllgatherOptions& options) {
  const Tensors all = one_for_each_rank(only(outputs));
  const Tensors own = apart_from(only(inputs), all);
  const Counts counts = counts_of(all);
  return submit({"copse:all_gather", OpType::ALLGATHER, all, own},
                are_equal(counts) ? copse::allgather(input_of(own), output_of(all))
                                  : allgatherv(input_of(own), output_of(all), counts),
                options);
}

// Each rank has a list of outputs, with one for each input.
Backend::Handle Backend::allgather_coalesced(Lists& outputs, Tensors& inputs,
                                             const c10d::AllgatherOptions& options) {
  TORCH_CHECK_VALUE(std::ssize(outputs) == size_, "copse: there are ", outputs.size(),
                    " lists of outputs for ", size_, " ranks");
  Tensors all;
  for (const Tensors& list : outputs) all.insert(all.end(), list.begin(), list.end());
  const Tensors own = apart_from(inputs, all);
  for (const Tensors& list : outputs) {
    TORCH_CHECK_VALUE(counts_of(list) == counts_of(own),
                      "copse: each list of outputs must have the sizes of the inputs");
  }
  return submit({"copse:all_gather", OpType::ALLGATHER_COALESCED, all, own},
                copse::allgather(input_of(own), output_of(all)), options);
}

Backend::Handle Backend::_allgather_base(at::Tensor& output, at::Tensor& input,
                                         const c10d::AllgatherOptions& options) {
  Tensors outputs{output};
  Tensors inputs{input};
  return allgather_into_tensor_coalesced(outputs, inputs, options);
}

// An input may be its own block of a contiguous output, as in FSDP, and then needs no copy.
Backend::Handle Backend::allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                                         const c10d::AllgatherOptions& options) {
  require_pairs(outputs, inputs);
  Operation operation{"copse:all_gather", OpType::_ALLGATHER_BASE, outputs, inputs};
  std::vector<Collective> collectives;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    require_one_dtype(inputs[i], outputs[i]);
    const Output all = output_of(outputs[i]);
    at::Tensor& own = operation.inputs[i];
    if (!all.layout().is_contiguous() || !input_of(own).layout().is_contiguous())
      own = apart_from(own, outputs[i]).front();
    collectives.push_back(copse::allgather(input_of(own), all));
  }
  return group_->submit(std::move(operation), collectives, manner_of(options));
}

Backend::Handle Backend::alltoall(Tensors& outputs, Tensors& inputs,
                                  const c10d::AllToAllOptions& options) {
  const Input sent = input_of(one_for_each_rank(inputs));
  const Output received = output_of(one_for_each_rank(outputs));
  return submit({"copse:all_to_all", OpType::ALLTOALL, outputs, inputs},
                alltoallv(sent, counts_of(inputs), received, counts_of(outputs)), options);
}

// Splits count along the first axis. Without any, all are equal.
void Backend::require_splits(const at::Tensor& tensor, const Splits& rows) const {
  TORCH_CHECK_VALUE(tensor.dim() > 0, "copse cannot split a tensor that has no axis");
  TORCH_CHECK_VALUE(std::ranges::all_of(rows, [](std::int64_t count) { return count >= 0; }),
                    "copse: a split is negative");
  c10d::checkSplitSizes(rows, tensor, size_);
}

Counts Backend::bytes_for_each_rank(const at::Tensor& tensor, const Splits& rows) const {
  if (rows.empty()) return Counts(size_, tensor.nbytes() / size_);  // NOLINT(*-braced-init-list)
  const std::size_t row_bytes = tensor.size(0) > 0 ? tensor.nbytes() / tensor.size(0) : 0;
  Counts counts;
  for (const std::int64_t count : rows) counts.push_back(count * row_bytes);
  return counts;
}

Backend::Handle Backend::alltoall_base(at::Tensor& output, at::Tensor& input, Splits& output_splits,
                                       Splits& input_splits, const c10d::AllToAllOptions& options) {
  const Input sent = input_of(input);
  const Output received = output_of(output);
  require_splits(input, input_splits);
  require_splits(output, output_splits);
  return submit({"copse:all_to_all", OpType::ALLTOALL_BASE, {output}, {input}},
                input_splits.empty() && output_splits.empty()
                    ? copse::alltoall(sent, received)
                    : alltoallv(sent, bytes_for_each_rank(input, input_splits), received,
                                bytes_for_each_rank(output, output_splits)),
                options);
}

// Messages

Backend::Handle Backend::send(Tensors& tensors, int rank, int tag) {
  return group_->send(only(tensors), rank, tag);
}

Backend::Handle Backend::recv(Tensors& tensors, int rank, int tag) {
  return group_->receive(only(tensors), rank, tag);
}

Backend::Handle Backend::recvAnysource(Tensors& tensors, int tag) {
  return group_->receive(only(tensors), any_source, tag);
}

}  // namespace copse::pytorch
