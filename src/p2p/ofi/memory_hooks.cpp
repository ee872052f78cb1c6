#include "p2p/ofi/memory_hooks.hpp"

#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "base/error.hpp"
#include "p2p/ofi/library.hpp"

namespace copse::p2p::ofi {
namespace {

// Null unless the process has loaded that library already.
std::unique_ptr<void, int (*)(void*)> loaded_library(const char* name) {
  return {dlopen(name, RTLD_LAZY | RTLD_NOLOAD), dlclose};
}

// TCP registers nothing, and efa opens no cache for a caller that registers its own buffers.
bool has_registration_cache(std::string_view provider) {
  return provider.starts_with("verbs") || provider.starts_with("cxi");
}

// libfabric calls none of the other functions of a monitor that has not started.
fi_ops_mem_monitor* refusing_monitor() {
  static fi_ops_mem_monitor operations = [] {
    fi_ops_mem_monitor made{};
    made.size = sizeof made;
    made.start = [](fid_mem_monitor*) { return -FI_ENOSYS; };
    return made;
  }();
  return &operations;
}

}  // namespace

HookGuard::HookGuard(const fi_info& info) {
  if (!has_registration_cache(info.fabric_attr->prov_name) ||
      std::getenv("FI_MR_CACHE_MONITOR") != nullptr) {
    return;
  }
  monitor_.fid.fclass = FI_CLASS_MEM_MONITOR;
  monitor_.export_ops = refusing_monitor();
  is_imported_ = Library::get().import_monitor(monitor_);
}

HookGuard::~HookGuard() {
  if (is_imported_) fi_close(&monitor_.fid);
}

void HookGuard::check() const {
  if (code_of_munmap() == code_before_ || !loaded_library("libucm.so.0")) return;
  fail(Fault::transport,
       "libfabric's memory monitor would overwrite UCX's memory hooks, unless "
       "FI_MR_CACHE_MONITOR is `disabled`");
}

// Reads the C library's own munmap, because the global symbol may be a wrapper.
HookGuard::Code HookGuard::code_of_munmap() {
  Code code{};
  const auto libc = loaded_library(LIBC_SO);
  if (const void* const function = libc ? dlsym(libc.get(), "munmap") : nullptr)
    std::memcpy(code.data(), function, code.size());
  return code;
}

}  // namespace copse::p2p::ofi
