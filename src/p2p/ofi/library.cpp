#include "p2p/ofi/library.hpp"

#include <dlfcn.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>

#include "base/error.hpp"
#include "p2p/ofi/rxm.hpp"
#include "p2p/ofi/scoped_variable.hpp"

namespace copse::p2p::ofi {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 17);

// Unless this variable is set, the PSM library takes over signals when it is loaded, and resets
// them at exit.
constexpr const char* psm_leaves_signals = "IPATH_NO_BACKTRACE";

// Some providers take over signals when they are loaded. The destructor restores the program's
// handlers.
class SignalKeeper : Immovable {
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

const Library& Library::get(int ranks) {
  static const Library library(ranks);
  return library;
}

Library::Library(int ranks) {
  const SignalKeeper signals;
  const ScopedVariable psm(psm_leaves_signals, "1");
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
  bind(library, "fi_open", open_);

  // The first query starts libfabric, which reads this variable then and never again.
  const ScopedVariable universe("FI_UNIVERSE_SIZE", std::to_string(rxm::universe_size(ranks)));
  fi_info* providers = nullptr;
  if (getinfo_(api_version, nullptr, nullptr, FI_PROV_ATTR_ONLY, nullptr, &providers) == 0)
    freeinfo_(providers);
}

// This runs at exit, before the PSM library's destructor.
Library::~Library() { setenv(psm_leaves_signals, "1", 0); }

std::string Library::version() const {
  return fmt::format("{}.{}", FI_MAJOR(version_()), FI_MINOR(version_()));
}

std::vector<Info> Library::find(const std::string& provider) const {
  const SignalKeeper signals;  // a provider may start at its first search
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
    found.push_back(copy(*info));
  }
  return found;
}

Info Library::copy(const fi_info& info) const {
  Info copied(dupinfo_(&info));
  if (!copied) throw std::bad_alloc();
  return copied;
}

Owned<fid_fabric> Library::open_fabric(const fi_info& info) const {
  const SignalKeeper signals;
  fid_fabric* fabric = nullptr;
  check(fabric_(info.fabric_attr, &fabric, nullptr), "fi_fabric");
  return Owned<fid_fabric>(fabric);
}

bool Library::import_monitor(fid_mem_monitor& monitor) const {
  fid* cache = nullptr;
  check(open_(api_version, "mr_cache", nullptr, 0, 0, &cache, nullptr), "fi_open");
  const int result = fi_import_fid(cache, &monitor.fid, 0);
  fi_close(cache);
  if (result == -FI_EBUSY) return false;
  check(result, "fi_import_fid");
  return true;
}

std::string Library::describe(fid_cq& queue, const fi_cq_err_entry& error) const {
  std::string cause = describe(error.err);
  if (error.prov_errno == 0) return cause;
  std::array<char, 256> room{};
  const char* const detail =
      fi_cq_strerror(&queue, error.prov_errno, error.err_data, room.data(), room.size() - 1);
  if (detail == nullptr || detail == cause) return cause;
  return fmt::format("{} (provider error {}: {})", cause, error.prov_errno, detail);
}

void Library::check(long result, std::string_view function) const {
  if (result < 0) fail(Fault::transport, "{}: {}", function, describe(static_cast<int>(-result)));
}

}  // namespace copse::p2p::ofi
