#pragma once

#include <bit>

#include "copse/data.hpp"

namespace copse::test {

// cudaStreamPerThread, without CUDA's headers.
inline GpuStream per_thread_stream() { return std::bit_cast<GpuStream>(std::uintptr_t{2}); }

}  // namespace copse::test
