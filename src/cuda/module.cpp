// gpu::Module on CUDA. It has its own copy of CUDA's runtime, which works in the contexts that
// own the program's memory, and so shares memory and streams with the program.
#include <cuda.h>
#include <dlfcn.h>

#include <bit>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "cuda/kernel.hpp"
#include "gpu/device.hpp"

namespace copse::cuda {
namespace {

void check(cudaError_t result, const char* function) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  fail(Fault::resource, "{} has failed: {}", function, cudaGetErrorString(result));
}

// Who owns some memory of a GPU's. Memory from a pool, or that was mapped by hand, has no context.
struct Owner {
  int ordinal = -1;
  CUcontext context = nullptr;
};

// The runtime would start a GPU merely to answer these questions.
class Driver {
 public:
  Driver() {
    void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return;
    const auto find = [&]<class Function>(Function*& function, const char* name) {
      function = reinterpret_cast<Function*>(dlsym(library, name));
    };
    find(ask_, "cuPointerGetAttributes");
    find(get_version_, "cuDriverGetVersion");
    find(get_context_, "cuCtxGetCurrent");
    find(set_context_, "cuCtxSetCurrent");
  }

  bool is_there() const {
    return ask_ != nullptr && get_context_ != nullptr && set_context_ != nullptr;
  }

  // The runtime needs a driver of its own major version, or a later one.
  void check_version() const {
    int version = 0;
    if (get_version_ == nullptr || get_version_(&version) != CUDA_SUCCESS) return;
    if (version / 1000 >= CUDART_VERSION / 1000) return;
    fail(Fault::resource,
         "copse was built with CUDA {}, but the driver supports only {}.{}. Build copse with "
         "that version, or update the driver",
         CUDART_VERSION / 1000, version / 1000, version % 1000 / 10);
  }

  std::optional<Owner> owner_of(const void* memory) const {
    std::array questions{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                         CU_POINTER_ATTRIBUTE_CONTEXT};
    unsigned type = 0;
    Owner owner;
    std::array<void*, 3> answers{&type, &owner.ordinal, static_cast<void*>(&owner.context)};
    const bool knows = is_there() && ask_(questions.size(), questions.data(), answers.data(),
                                          reinterpret_cast<CUdeviceptr>(memory)) == CUDA_SUCCESS;
    if (!knows || type != CU_MEMORYTYPE_DEVICE || owner.ordinal < 0) return {};
    return owner;
  }

  CUcontext context() const {
    CUcontext current = nullptr;
    if (is_there()) get_context_(&current);
    return current;
  }
  void set_context(CUcontext context) const {
    if (is_there()) set_context_(context);
  }

 private:
  decltype(&cuPointerGetAttributes) ask_ = nullptr;
  decltype(&cuDriverGetVersion) get_version_ = nullptr;
  decltype(&cuCtxGetCurrent) get_context_ = nullptr;
  decltype(&cuCtxSetCurrent) set_context_ = nullptr;
};

const Driver& driver() {
  static const Driver only;
  return only;
}

// Makes a context the thread's current one while it lasts.
class Using : Immovable {
 public:
  explicit Using(CUcontext context) { driver().set_context(context); }
  ~Using() { driver().set_context(before_); }

 private:
  CUcontext before_ = driver().context();
};

CUcontext primary_context(int ordinal) {
  const Using unchanged(driver().context());
  check(cudaSetDevice(ordinal), "cudaSetDevice");
  return driver().context();
}

class Event final : public gpu::Event {
 public:
  explicit Event(CUcontext context) : context_(context) {
    const Using current(context_);
    check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "cudaEventCreateWithFlags");
  }
  // A failure leaves no way to free it, and so is of no interest.
  ~Event() override {
    try {
      const Using current(context_);
      check(cudaEventDestroy(event_), "cudaEventDestroy");
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  void record(GpuStream stream) override {
    const Using current(context_);
    check(cudaEventRecord(event_, stream), "cudaEventRecord");
  }

  bool has_passed() override {
    const Using current(context_);
    const cudaError_t result = cudaEventQuery(event_);
    if (result != cudaErrorNotReady) check(result, "cudaEventQuery");
    return result == cudaSuccess;
  }

 private:
  CUcontext context_;
  cudaEvent_t event_ = nullptr;
};

// A GPU as one context sees it.
class Device final : public gpu::Device {
 public:
  explicit Device(CUcontext context) : context_(context) {}

  std::byte* allocate(std::size_t bytes) override {
    const Using current(context_);
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "cudaMalloc");
    return static_cast<std::byte*>(memory);
  }

  std::byte* allocate_pinned(std::size_t bytes) override {
    const Using current(context_);
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped),
          "cudaHostAlloc");
    return static_cast<std::byte*>(memory);
  }

  gpu::Handle share(std::byte* allocation) override {
    const Using current(context_);
    cudaIpcMemHandle_t handle{};
    check(cudaIpcGetMemHandle(&handle, allocation), "cudaIpcGetMemHandle");
    return std::bit_cast<gpu::Handle>(handle);
  }

  std::byte* open(const gpu::Handle& handle) override {
    const Using current(context_);
    void* memory = nullptr;
    check(cudaIpcOpenMemHandle(&memory, std::bit_cast<cudaIpcMemHandle_t>(handle),
                               cudaIpcMemLazyEnablePeerAccess),
          "cudaIpcOpenMemHandle");
    return static_cast<std::byte*>(memory);
  }

  GpuStream own_stream() override {
    std::call_once(has_stream_, [&] {
      const Using current(context_);
      check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking),
            "cudaStreamCreateWithFlags");
    });
    return stream_;
  }
  std::unique_ptr<gpu::Event> make_event() override { return std::make_unique<Event>(context_); }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes, GpuStream stream) override {
    const Using current(context_);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "cudaMemcpyAsync");
  }

  void launch(const gpu::Launch& launch, GpuStream stream) override {
    const Using current(context_);
    check(launch_kernel(launch, stream), "the launch of a kernel");
  }

  void wait(GpuStream stream) override {
    const Using current(context_);
    check(cudaStreamSynchronize(stream), "cudaStreamSynchronize");
  }

 private:
  CUcontext context_;
  std::once_flag has_stream_;
  cudaStream_t stream_ = nullptr;
};

class Module final : public gpu::Module {
 public:
  Module() { driver().check_version(); }

  gpu::Device* locate(const void* memory) override {
    const std::optional<Owner> owner = driver().owner_of(memory);
    if (!owner) return nullptr;
    return &known(owner->context != nullptr ? owner->context : primary_context(owner->ordinal));
  }

  gpu::Device* device(int ordinal) override {
    if (!driver().is_there()) return nullptr;
    int count = 0;
    const cudaError_t result = cudaGetDeviceCount(&count);
    if (result == cudaErrorNoDevice || result == cudaErrorStubLibrary) return nullptr;
    check(result, "cudaGetDeviceCount");
    return ordinal < count ? &known(primary_context(ordinal)) : nullptr;
  }

 private:
  Device& known(CUcontext context) {
    const std::scoped_lock lock(mutex_);
    return devices_.try_emplace(context, context).first->second;
  }

  std::mutex mutex_;
  std::map<CUcontext, Device> devices_;
};

}  // namespace
}  // namespace copse::cuda

// Never destroyed, since an exit handler may still run a collective.
copse::gpu::Module* copse::gpu::copse_gpu_module() {
  static auto* const only = new cuda::Module;
  return only;
}
