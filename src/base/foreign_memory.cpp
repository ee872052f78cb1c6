#include "base/foreign_memory.hpp"

#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "copse/arithmetic.hpp"

namespace copse {
namespace {

Clock::duration least_time_of(auto action) {
  Clock::duration least = Clock::duration::max();
  for (int i = 0; i < 4; ++i) {
    const Clock::time_point began = Clock::now();
    action();
    least = std::min(least, Clock::now() - began);
  }
  return least;
}

}  // namespace

ForeignProcess ForeignProcess::here(const std::uint64_t& nonce) {
  return {getpid(), &nonce, nonce};
}

// One call moves at most 2 GiB.
bool ForeignProcess::read(const void* from, void* to, std::size_t bytes) const {
  // A seccomp filter may kill the process for this call, and cannot be asked. It may come at any
  // time.
  if (number == 0 || prctl(PR_GET_SECCOMP) > 0) return false;
  for (std::size_t done = 0; done < bytes;) {
    std::uint64_t found = 0;
    const std::array local{iovec{&found, sizeof found},
                           iovec{static_cast<char*>(to) + done, bytes - done}};
    const std::array remote{
        iovec{const_cast<std::uint64_t*>(nonce_address), sizeof nonce},
        iovec{static_cast<char*>(const_cast<void*>(from)) + done, bytes - done}};
    const ssize_t moved = process_vm_readv(number, local.data(), 2, remote.data(), 2, 0);
    if (std::cmp_less_equal(moved, sizeof found) || found != nonce) return false;
    done += moved - sizeof found;
  }
  return true;
}

// The kernel takes 2 times as long as memcpy on Intel's Emerald Rapids, where it wins, and 7 times
// on AMD's Zen 5, where it loses (limit/copy and limit/kernel_copy in bench/micro).
bool is_kernel_copy_fast() {
  constexpr std::size_t bytes = 64 * kib;
  constexpr int most_ratio = 4;
  std::vector<std::byte> room(2 * bytes);
  const std::uint64_t nonce = 1;
  const ForeignProcess self = ForeignProcess::here(nonce);
  bool has_read = true;
  const Clock::duration by_kernel =
      least_time_of([&] { has_read &= self.read(room.data(), &room[bytes], bytes); });
  const Clock::duration by_memcpy = least_time_of([&] {
    std::memcpy(&room[bytes], room.data(), bytes);
    std::atomic_signal_fence(std::memory_order_seq_cst);  // so that the copy is not left out
  });
  return has_read && by_kernel <= most_ratio * by_memcpy;
}

}  // namespace copse
