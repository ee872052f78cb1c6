#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
class Library {
 public:
  // Throws if libfabric cannot be loaded.
  static const Library& get();

  std::string version() const;

  // The ways in which `provider` offers what the driver needs, one for each interface and address.
  std::vector<Info> find(const std::string& provider) const;

  Owned<fid_fabric> open_fabric(const fi_info& info) const;

  // Throws a transport fault if `result`, returned by `function`, is an error code.
  void check(long result, std::string_view function) const;
  std::string describe(int code) const { return strerror_(code); }

 private:
  friend FreeInfo;
  Library();

  decltype(&fi_version) version_;
  decltype(&fi_getinfo) getinfo_;
  decltype(&fi_dupinfo) dupinfo_;
  decltype(&fi_freeinfo) freeinfo_;
  decltype(&fi_fabric) fabric_;
  decltype(&fi_strerror) strerror_;
};

}  // namespace copse::p2p::ofi
