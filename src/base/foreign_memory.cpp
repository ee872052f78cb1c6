#include "base/foreign_memory.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>

namespace copse {

// One call moves at most 2 GiB.
bool read_foreign(pid_t process, const void* from, void* to, std::size_t bytes) {
  // A seccomp filter may kill the process for this call, and cannot be asked. It may come at any
  // time.
  if (prctl(PR_GET_SECCOMP) > 0) return false;
  for (std::size_t done = 0; done < bytes;) {
    const iovec local{static_cast<char*>(to) + done, bytes - done};
    const iovec remote{static_cast<char*>(const_cast<void*>(from)) + done, bytes - done};
    const ssize_t moved = process_vm_readv(process, &local, 1, &remote, 1, 0);
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

}  // namespace copse
