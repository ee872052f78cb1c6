#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_ext.h>

#include <array>
#include <cstddef>

#include "base/immovable.hpp"

namespace copse::p2p::ofi {

// Keeps other libraries' memory hooks working while a domain is opened.
//
// A domain with a registration cache starts libfabric's memory monitor, which by default overwrites
// the code of munmap and its relatives. UCX has put its own hooks there, and without them it sends
// from pages that the program has freed. The userfaultfd monitor is no way out: it can hang a
// program that reallocates a buffer. So libfabric is given a monitor that cannot start, and the
// domain has no cache. Unlike FI_MR_CACHE_MONITOR, that also works if libfabric has started
// already.
class HookGuard : Immovable {
 public:
  // Leaves alone a monitor that the user has chosen, or that is in use.
  explicit HookGuard(const fi_info& info);
  ~HookGuard();

  // Throws if UCX's hooks have been overwritten all the same. Closing the domain restores them.
  void check() const;

 private:
  using Code = std::array<std::byte, 16>;
  static Code code_of_munmap();

  Code code_before_ = code_of_munmap();
  fid_mem_monitor monitor_{};
  bool is_imported_ = false;
};

}  // namespace copse::p2p::ofi
