#include "cuda/kernel.hpp"

namespace copse::cuda {
namespace {

template <class Work>
__global__ __launch_bounds__(gpu::block_threads) void kernel(const gpu::Task* __restrict__ tasks,
                                                             std::uint32_t count) {
  Work::run(gpu::task_of(tasks, count, blockIdx.x), blockIdx.x, threadIdx.x);
}

struct Launcher {
  template <class Work>
  void operator()(Work /*work*/) const {
    kernel<Work><<<launch.blocks, gpu::block_threads, 0, stream>>>(launch.tasks, launch.task_count);
  }

  const gpu::Launch& launch;
  cudaStream_t stream;
};

}  // namespace

cudaError_t launch_kernel(const gpu::Launch& launch, cudaStream_t stream) {
  return gpu::with_work(launch.folds, Launcher{launch, stream}) ? cudaGetLastError()
                                                                : cudaErrorNotSupported;
}

}  // namespace copse::cuda
