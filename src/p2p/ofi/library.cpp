#include "p2p/ofi/library.hpp"

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "base/pinned.hpp"

namespace copse::p2p::ofi {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 17);

// Some providers take over signals when they are loaded. This gives them back.
class SignalKeeper : Pinned {
 public:
  SignalKeeper() {
    for (int signal = 1; signal < signal_count; ++signal) {
      sigaction(signal, nullptr, &actions_.at(signal));
    }
  }

  ~SignalKeeper() {
    for (int signal = 1; signal < signal_count; ++signal) {
      struct sigaction now{};
      sigaction(signal, nullptr, &now);
      if (now.sa_handler != actions_[signal].sa_handler) {
        sigaction(signal, &actions_[signal], nullptr);
      }
    }
  }

 private:
  static constexpr int signal_count = 32;
  std::array<struct sigaction, signal_count> actions_{};
};

template <class Function>
void bind(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) fail(Fault::transport, "libfabric lacks {}", name);
}

}  // namespace

void FreeInfo::operator()(fi_info* info) const { Library::get().freeinfo_(info); }

const Library& Library::get() {
  static const Library library;
  return library;
}

Library::Library() {
  const SignalKeeper signals;
  // Without this, the PSM library also resets handlers at exit. It stays set for that reason.
  setenv("IPATH_NO_BACKTRACE", "1", 0);
  void* const library = dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(Fault::transport, "cannot load libfabric: {}", dlerror());
  bind(library, "fi_version", version_);
  bind(library, "fi_getinfo", getinfo_);
  bind(library, "fi_dupinfo", dupinfo_);
  bind(library, "fi_freeinfo", freeinfo_);
  bind(library, "fi_fabric", fabric_);
  bind(library, "fi_strerror", strerror_);
  if (version_() < api_version) {
    fail(Fault::transport, "libfabric {} is too old: copse needs 1.17 or later", version());
  }
}

std::string Library::version() const {
  return fmt::format("{}.{}", FI_MAJOR(version_()), FI_MINOR(version_()));
}

std::vector<Info> Library::find(const std::string& provider) const {
  const SignalKeeper signals;  // the first search starts the providers
  const Info hints(dupinfo_(nullptr));
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_MSG | FI_TAGGED;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->mr_mode =
      FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  hints->fabric_attr->prov_name = strdup(provider.c_str());  // freed with the hints

  fi_info* first = nullptr;
  if (getinfo_(api_version, nullptr, nullptr, 0, hints.get(), &first) != 0) return {};
  const Info list(first);
  std::vector<Info> found;
  for (const fi_info* info = first; info != nullptr; info = info->next) {
    // A core provider is also listed under each utility provider. Only its first form is wanted.
    if (std::strcmp(info->fabric_attr->prov_name, first->fabric_attr->prov_name) != 0) continue;
    if (!found.emplace_back(dupinfo_(info))) throw std::bad_alloc();
  }
  return found;
}

Owned<fid_fabric> Library::open_fabric(const fi_info& info) const {
  const SignalKeeper signals;
  fid_fabric* fabric = nullptr;
  check(fabric_(info.fabric_attr, &fabric, nullptr), "fi_fabric");
  return Owned<fid_fabric>(fabric);
}

void Library::check(long result, std::string_view function) const {
  if (result < 0) fail(Fault::transport, "{}: {}", function, describe(static_cast<int>(-result)));
}

}  // namespace copse::p2p::ofi
