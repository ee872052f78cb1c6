#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "pytorch/group.hpp"

namespace copse::pytorch {

// torch.distributed's calls, each as one or several of copse's collectives.
class Backend final : public c10d::Backend {
 public:
  using Handle = c10::intrusive_ptr<c10d::Work>;
  using Lists = std::vector<Tensors>;
  using Splits = std::vector<std::int64_t>;

  // `library` is PyTorch's folder.
  Backend(const c10d::DistributedBackendOptions& options, const std::string& library);
  ~Backend() override;

  const std::string getBackendName() const override {
    return "copse";
  }  // NOLINT(*-const-return-type)
  void setTimeout(Milliseconds timeout) override { group_->set_timeout(bounded(timeout)); }
  void setSequenceNumberForGroup() override {}  // all ranks count from 0
  std::uint64_t getSequenceNumberForGroup() override { return group_->calls(); }
  void shutdown() override;
  void abort() override;

  Handle barrier(const c10d::BarrierOptions& options) override;
  Handle broadcast(Tensors& tensors, const c10d::BroadcastOptions& options) override;

  Handle allreduce(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  Handle allreduce_sparse(Tensors& tensors, const c10d::AllreduceOptions& options) override;
  Handle allreduce_coalesced(Tensors& tensors,
                             const c10d::AllreduceCoalescedOptions& options) override;
  Handle reduce(Tensors& tensors, const c10d::ReduceOptions& options) override;

  Handle gather(Lists& outputs, Tensors& inputs, const c10d::GatherOptions& options) override;
  // It overrides a function that PyTorch 2.10 lacks.
  Handle gather_single(at::Tensor& output, at::Tensor& input, const c10d::GatherOptions& options);
  Handle scatter(Tensors& outputs, Lists& inputs, const c10d::ScatterOptions& options) override;

  Handle allgather(Lists& outputs, Tensors& inputs, const c10d::AllgatherOptions& options) override;
  Handle allgather_coalesced(Lists& outputs, Tensors& inputs,
                             const c10d::AllgatherOptions& options) override;
  Handle _allgather_base(at::Tensor& output, at::Tensor& input,
                         const c10d::AllgatherOptions& options) override;
  Handle allgather_into_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::AllgatherOptions& options) override;

  Handle reduce_scatter(Tensors& outputs, Lists& inputs,
                        const c10d::ReduceScatterOptions& options) override;
  Handle _reduce_scatter_base(at::Tensor& output, at::Tensor& input,
                              const c10d::ReduceScatterOptions& options) override;
  Handle reduce_scatter_tensor_coalesced(Tensors& outputs, Tensors& inputs,
                                         const c10d::ReduceScatterOptions& options) override;

  Handle alltoall(Tensors& outputs, Tensors& inputs, const c10d::AllToAllOptions& options) override;
  Handle alltoall_base(at::Tensor& output, at::Tensor& input, Splits& output_splits,
                       Splits& input_splits, const c10d::AllToAllOptions& options) override;

  Handle send(Tensors& tensors, int rank, int tag) override;
  Handle recv(Tensors& tensors, int rank, int tag) override;
  Handle recvAnysource(Tensors& tensors, int tag) override;

 private:
  Handle submit(Operation operation, Collective collective, const auto& options);
  Handle gather_into(const Tensors& all, const at::Tensor& input,
                     const c10d::GatherOptions& options);
  int checked_root(std::int64_t root) const;
  Tensors one_for_each_rank(const Tensors& list) const;
  void require_splits(const at::Tensor& tensor, const Splits& rows) const;
  Counts bytes_for_each_rank(const at::Tensor& tensor, const Splits& rows) const;

  std::shared_ptr<Group> group_;
  std::atomic<bool> is_open_{true};  // orders nothing
};

}  // namespace copse::pytorch
