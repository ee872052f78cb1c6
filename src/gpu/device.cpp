#include "gpu/device.hpp"

#include <dlfcn.h>

#include "base/error.hpp"

namespace copse::gpu {

// The module is found through copse's run path, which names copse's own folder.
Module& module() {
  static Module& loaded = []() -> Module& {
    void* const library = dlopen("libcopse-cuda.so", RTLD_NOW | RTLD_LOCAL);
    void* const entry = library != nullptr ? dlsym(library, "copse_gpu_module") : nullptr;
    if (entry == nullptr) {
      fail(Fault::resource,
           "GPU buffers need copse's CUDA module, which is built where there is nvcc: {}",
           dlerror());
    }
    return *reinterpret_cast<decltype(&copse_gpu_module)>(entry)();
  }();
  return loaded;
}

}  // namespace copse::gpu
