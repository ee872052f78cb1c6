#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/immovable.hpp"

namespace copse::p2p::ofi {

struct FreeInfo {
  void operator()(fi_info* info) const;
};
using Info = std::unique_ptr<fi_info, FreeInfo>;

struct Close {
  void operator()(auto* object) const { fi_close(&object->fid); }
};
template <class T>
using Owned = std::unique_ptr<T, Close>;

// libfabric, loaded on first use and never unloaded. Linking it would displace the MPI's own copy,
// and make jobs on one node pay for loading it.
class Library : Immovable {
 public:
  // Throws if libfabric cannot be loaded. The first call sizes its queues for a job of `ranks`,
  // unless the MPI or the program has started it already.
  static const Library& get(int ranks = 1);

  std::string version() const;

  // The configurations of `provider` that have what the driver needs, one for each interface and
  // address.
  std::vector<Info> find(const std::string& provider) const;
  Info copy(const fi_info& info) const;

  Owned<fid_fabric> open_fabric(const fi_info& info) const;

  // Installs `monitor` as the memory monitor of the domains that are opened from now on. False if
  // another is in use.
  bool import_monitor(fid_mem_monitor& monitor) const;

  // Throws a transport fault if `result`, returned by `function`, is an error code.
  void check(long result, std::string_view function) const;
  std::string describe(int code) const { return strerror_(code); }
  // Describes a failed completion, with the provider's own error text, which on RDMA networks has
  // the real cause.
  std::string describe(fid_cq& queue, const fi_cq_err_entry& error) const;

 private:
  friend FreeInfo;
  explicit Library(int ranks);
  ~Library();

  decltype(&fi_version) version_;
  decltype(&fi_getinfo) getinfo_;
  decltype(&fi_dupinfo) dupinfo_;
  decltype(&fi_freeinfo) freeinfo_;
  decltype(&fi_fabric) fabric_;
  decltype(&fi_open) open_;
  decltype(&fi_strerror) strerror_;
};

}  // namespace copse::p2p::ofi
