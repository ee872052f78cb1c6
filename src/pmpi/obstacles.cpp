#include "pmpi/obstacles.hpp"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/log.hpp"
#include "pmpi/exports.h"

namespace copse::pmpi {
namespace {

bool mpi_says(const char* query) {
  auto* const ask = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, query));
  return ask != nullptr && ask() != 0;
}

bool is_switched_on(const char* variable) {
  const char* const value = std::getenv(variable);
  return value != nullptr && std::strtol(value, nullptr, 10) > 0;
}

bool has_loaded(const char* library_name) {
  const auto matches = [](dl_phdr_info* library, std::size_t, void* name) {
    return std::strstr(library->dlpi_name, static_cast<const char*>(name)) != nullptr ? 1 : 0;
  };
  return dl_iterate_phdr(matches, const_cast<char*>(library_name)) != 0;
}

bool exists(const char* device) { return access(device, F_OK) == 0; }

// The driver is not asked. Starting it fixes CUDA_VISIBLE_DEVICES, which a program may still set by
// its rank. /dev/dxg stands for a GPU under Windows, and /dev/nvgpu for one in a Tegra chip.
bool has_cuda_device() {
  return exists("/dev/nvidiactl") || exists("/dev/dxg") || exists("/dev/nvgpu");
}

// Whether the MPI may be given a GPU's memory that copse has not been told to expect.
bool may_get_gpu_buffers(BufferKinds told) {
  if (told == BufferKinds::host) return false;
  // These switches name no vendor. A user who expects CUDA's memory means that.
  const bool takes_any =
      told == BufferKinds::unknown &&
      (is_switched_on("I_MPI_OFFLOAD") || is_switched_on("MPICH_GPU_SUPPORT_ENABLED"));
  // UCX takes a GPU's memory if it has loaded that transport, whatever the MPI above it says.
  const bool takes_cuda =
      takes_any || mpi_says("MPIX_Query_cuda_support") || has_loaded("/libuct_cuda.so");
  const bool takes_rocm = takes_any || mpi_says("MPIX_Query_hip_support") ||
                          mpi_says("MPIX_Query_rocm_support") || has_loaded("/libuct_rocm.so");
  const bool takes_level_zero =
      takes_any || mpi_says("MPIX_Query_ze_support") || has_loaded("/libuct_ze.so");
  return (takes_cuda && told != BufferKinds::host_or_cuda && has_cuda_device()) ||
         (takes_rocm && exists("/dev/kfd")) || (takes_level_zero && exists("/dev/dri"));
}

}  // namespace

ObstacleVote ObstacleVote::of_this_rank(int rank, const Settings& settings) {
  if (CopseHiding hiding{}; copse_find_hiding(&hiding)) return {rank, Kind::hiding, true};
  if (may_get_gpu_buffers(settings.buffer_kinds)) return {rank, Kind::gpu};
  return {};
}

Obstacle Obstacle::of(const ObstacleVote& vote, int rank) {
  constexpr const char* hidden = "another tool hides some of copse's symbols";
  const auto tell = [&](const std::string& cause, std::string_view remedy = "") {
    if (rank == vote.rank)
      notice(fmt::format("{}, so the MPI runs all collectives{}", cause, remedy));
  };
  switch (vote.kind) {
    case ObstacleVote::Kind::none: return {};
    case ObstacleVote::Kind::hiding:
      if (CopseHiding hiding{}; copse_find_hiding(&hiding) && !hiding.is_told)
        tell(fmt::format("{} hides copse's {}", std::data(hiding.library),
                         std::data(hiding.symbol)));
      return {hidden, hidden};
    case ObstacleVote::Kind::gpu: break;
  }
  tell(fmt::format("on rank {} the MPI takes GPU buffers and sees a GPU", rank),
       ". If all their buffers are host memory, set COPSE_GPU=0. For CUDA's, set COPSE_GPU=1");
  return {"a GPU-aware job", vote.misses_calls ? hidden : ""};
}

}  // namespace copse::pmpi
