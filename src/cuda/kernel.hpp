#pragma once

#include <cuda_runtime_api.h>

#include "gpu/kernel.hpp"

namespace copse::cuda {

// On the current device.
cudaError_t launch_kernel(const gpu::Launch& launch, cudaStream_t stream);

}  // namespace copse::cuda
