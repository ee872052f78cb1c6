#include "coll/gpu_fold.hpp"

#include <algorithm>
#include <vector>

#include "base/scratch.hpp"
#include "coll/staging.hpp"
#include "gpu/batch.hpp"

namespace copse::coll {
namespace {

using datav::Move;

// Not measured: a host folds about so much while the extra rounds and launches take their time.
constexpr std::size_t shortest_slice_bytes = 128 * kib;

class GpuFold : Immovable {
 public:
  GpuFold(const Collective& call, const Group& group, const RunSchedule& run)
      : call_(call),
        group_(group),
        run_(run),
        device_(device_of(call, call.input)),
        starts_(group.size() + 1) {
    const std::size_t element_bytes = call.reduction->element_bytes;
    const std::size_t slice_bytes =
        divide_up(call.input.bytes() / element_bytes, starts_.size() - 1) * element_bytes;
    for (std::size_t i = 0; i < starts_.size(); ++i)
      starts_[i] = call.input_starts != nullptr ? call.input_starts[i]
                                                : std::min(i * slice_bytes, call.input.bytes());
  }

  bool run() {
    const std::vector<char> on_gpu = gather_flags(device_ != nullptr);
    if (std::ranges::max(on_gpu) == 0) return false;
    if (device_ != nullptr)
      sum_ = gpu::try_take_buffer(*device_, gpu::Memory::device, slice_bytes(group_.rank()));
    const bool are_all_on_gpus = device_ != nullptr && std::ranges::min(on_gpu) != 0;
    if (!are_all_on_gpus || group_.nodes().count() > 1 || !try_between_gpus()) by_messages();
    return true;
  }

 private:
  std::size_t slice_bytes(int rank) const { return starts_[rank + 1] - starts_[rank]; }
  bool keeps_slice() const { return family(call_.op) == Op::reduce_scatter; }

  template <class T>
  std::vector<T> allgather(const T& own) const {
    std::vector<T> all(group_.size());
    run_({.op = Op::allgather,
          .bytes = sizeof own,
          .input = {&own, sizeof own},
          .output = {all.data(), all.size() * sizeof own}},
         "bruck");
    return all;
  }
  std::vector<char> gather_flags(bool own) const { return allgather<char>(own ? 1 : 0); }
  void barrier() const { run_({.op = Op::barrier}, "dissemination"); }

  // `slices` has each rank's contribution to this rank's slice. The result replaces the first.
  void fold(const std::vector<std::byte*>& slices) const {
    const std::size_t bytes = slice_bytes(group_.rank());
    if (!sum_) {
      for (std::size_t i = 1; i < slices.size(); ++i)
        call_.reduction->fold(slices[0], slices[i], slices[0], bytes);
      return;
    }
    auto* const stream = device_->own_stream();
    std::vector<gpu::Batch> batches;
    for (std::size_t i = 1; i < slices.size(); ++i)
      batches.emplace_back(*device_, std::array{Move::of(slices[i], sum_.get(), bytes)},
                           call_.reduction);
    device_->copy(sum_.get(), slices[0], bytes, stream);
    for (const gpu::Batch& batch : batches) batch.launch(stream);
    device_->copy(slices[0], sum_.get(), bytes, stream);
    device_->wait(stream);
  }

  // All results gather in rank 0's buffer.
  bool try_between_gpus() const {
    const gpu::Buffer own =
        sum_ ? gpu::try_take_buffer(*device_, gpu::Memory::shareable, call_.input.bytes())
             : nullptr;
    if (own) gpu::pack(*device_, call_.input, own.get());
    std::vector<std::byte*> slices;
    for (const std::optional<gpu::Handle>& handle : allgather(gpu::share_buffer(*device_, own))) {
      const bool is_own = std::ssize(slices) == group_.rank();
      std::byte* const opened = handle && !is_own ? gpu::open_buffer(*device_, *handle) : nullptr;
      slices.push_back(is_own ? own.get() : opened);
    }
    if (std::ranges::min(gather_flags(std::ranges::count(slices, nullptr) == 0)) == 0) return false;
    const std::byte* const results = slices[0];
    for (std::byte*& slice : slices) slice += starts_[group_.rank()];
    fold(slices);
    if (!keeps_slice()) barrier();
    deliver_from_gpu(keeps_slice() ? slices[0] : results);
    barrier();
    return true;
  }

  void deliver_from_gpu(const std::byte* result) const {
    const datav::View& output = call_.output;
    if (output.bytes() == 0) return;
    if (device_of(call_, output) == device_) return gpu::unpack(*device_, result, output);
    const gpu::Buffer pinned = gpu::take_buffer(*device_, gpu::Memory::pinned, output.bytes());
    gpu::pack(*device_, {result, output.bytes()}, pinned.get());
    deliver(pinned.get());
  }

  // `result` is in host memory, which is pinned if the input is on a GPU.
  void deliver(const std::byte* result) const {
    const Staging staging({.output = call_.output, .may_be_on_gpu = call_.may_be_on_gpu},
                          group_.rank());
    staging.call().output.unpack(result);
    staging.deliver();
  }

  void by_messages() const {
    const int ranks = group_.size();
    const std::size_t bytes = slice_bytes(group_.rank());
    Scratch room;
    const gpu::Buffer pinned = device_ != nullptr
                                   ? gpu::take_buffer(*device_, gpu::Memory::pinned, ranks * bytes)
                                   : nullptr;
    std::byte* const parts = device_ != nullptr ? pinned.get() : room.reserve(ranks * bytes);
    std::vector<std::size_t> part_starts(ranks + 1);
    std::vector<std::byte*> slices(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      slices[rank] = parts + part_starts[rank];
      part_starts[rank + 1] = part_starts[rank] + bytes;
    }
    run_staged({.op = Op::alltoallv,
                .bytes = bytes,
                .input = call_.input,
                .output = {parts, ranks * bytes},
                .input_starts = starts_.data(),
                .output_starts = part_starts.data()},
               "pairwise");
    fold(slices);
    if (keeps_slice()) return deliver(parts);
    const bool is_rooted = call_.op == Op::reduce;
    const bool has_result = !is_rooted || group_.rank() == call_.root;
    run_staged({.op = is_rooted ? Op::gatherv : Op::allgatherv,
                .root = call_.root,
                .bytes = has_result ? divide_up<std::size_t>(call_.bytes, ranks) : bytes,
                .input = {parts, bytes},
                .output = call_.output,
                .output_starts = has_result ? starts_.data() : nullptr},
               is_rooted ? "linear" : "ring");
  }

  void run_staged(Collective step, std::string_view algorithm) const {
    step.may_be_on_gpu = call_.may_be_on_gpu;
    const Staging staging(step, group_.rank());
    run_(staging.call(), algorithm);
    staging.deliver();
  }

  const Collective& call_;
  const Group& group_;
  const RunSchedule& run_;
  gpu::Device* device_;              // of the input
  std::vector<std::size_t> starts_;  // of each rank's slice, and then their end
  gpu::Buffer sum_;  // null if this rank folds on the host, as it does if its GPU is full
};

}  // namespace

bool suits_gpu_fold(const Collective& call, int ranks) {
  return traits(call.op).reduces && !is_scan(call.op) && ranks > 1 &&
         call.input.bytes() / ranks >= shortest_slice_bytes && gpu::can_fold(*call.reduction);
}

bool fold_on_gpus(const Collective& call, const Group& group, const RunSchedule& run) {
  return GpuFold(call, group, run).run();
}

Choice gpu_fold_choice(Op op) {
  static const PerOp<Algorithm> algorithms = [] {
    PerOp<Algorithm> all;
    for (const OpTraits& each : all_ops) all[index(each.op)] = {.op = each.op, .name = "gpu"};
    return all;
  }();
  return {{&algorithms[index(op)]}};
}

}  // namespace copse::coll
