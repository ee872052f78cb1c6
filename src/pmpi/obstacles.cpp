#include "pmpi/obstacles.hpp"

#include <dlfcn.h>
#include <link.h>
#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/log.hpp"
#include "pmpi/entry_list.h"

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

// A collective that one rank calls from Fortran and another from C would hang.
bool can_bypass_copse() {
#ifdef OPEN_MPI
  return dlsym(RTLD_DEFAULT, "pmpi_init_") != nullptr;
#else
  return false;
#endif
}

struct Finding {
  enum class Kind : std::uint8_t { none, fortran, hiding, gpu };

  Kind kind = Kind::none;
  CopseHiding hiding{};
};

Finding look_here(const Settings& settings) {
  Finding finding;
  if (can_bypass_copse()) {
    finding.kind = Finding::Kind::fortran;
  } else if (copse_find_hiding(&finding.hiding)) {
    finding.kind = Finding::Kind::hiding;
  } else if (may_get_gpu_buffers(settings.buffer_kinds)) {
    finding.kind = Finding::Kind::gpu;
  }
  return finding;
}

}  // namespace

Obstacle find_obstacle(const p2p::Bootstrap& bootstrap, const Settings& settings) {
  using enum Finding::Kind;
  const Finding own = look_here(settings);
  const std::vector<Finding::Kind> kinds = bootstrap.allgather(own.kind);
  const auto first = std::ranges::find_if(kinds, [](Finding::Kind kind) { return kind != none; });
  if (first == kinds.end()) return {};
  const auto tell = [&](const std::string& cause, std::string_view remedy) {
    if (bootstrap.rank != first - kinds.begin() || own.hiding.is_told) return;
    notice(fmt::format("{}, so the MPI runs all collectives{}", cause, remedy));
  };
  if (*first == fortran) {
    tell("the program has Open MPI's Fortran bindings, which copse does not take over", "");
    return {"Fortran under Open MPI"};
  }
  if (*first == hiding) {
    tell(fmt::format("{} hides copse's {}", std::data(own.hiding.library),
                     std::data(own.hiding.symbol)),
         "");
    return {"another tool hides some of copse's symbols"};
  }
  tell(fmt::format("on rank {} the MPI takes GPU buffers and sees a GPU", bootstrap.rank),
       ". If all their buffers are host memory, set COPSE_GPU=0. For CUDA's, set COPSE_GPU=1");
  const auto misses_calls = [](Finding::Kind kind) { return kind == fortran || kind == hiding; };
  return {"a GPU-aware job", std::ranges::none_of(kinds, misses_calls)};
}

}  // namespace copse::pmpi
