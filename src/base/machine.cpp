#include "base/machine.hpp"

#include <sched.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <string>

#include "base/error.hpp"
#include "base/text.hpp"
#include "copse/arithmetic.hpp"

namespace copse {
namespace {

// Version 2 keeps both numbers in one file, version 1 in two. "max" and -1 mean no limit.
std::optional<int> quota_of(const std::filesystem::path& group) {
  long quota = 0;
  long period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return {};
  return static_cast<int>(divide_up(quota, period));
}

// Root in a user namespace has CAP_IPC_LOCK and is limited even so. Only trying tells the two
// apart. Memory that cannot be accessed counts against the limit, but takes no pages.
bool may_lock(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
  if (memory == MAP_FAILED) return false;
  munmap(memory, bytes);
  return true;
}

std::size_t pinned_bytes() {
  constexpr std::string_view field = "VmPin:";
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stoul(line.substr(field.size())) * kib;
  }
  return 0;
}

}  // namespace

std::string host_name() {
  utsname names{};
  if (uname(&names) != 0) fail_with_errno("cannot read the host name");
  return std::data(names.nodename);
}

std::uint64_t machine_id() {
  std::string boot_id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot_id;
  return digest(boot_id + host_name());
}

CoreSet allowed_cores() {
  std::array<cpu_set_t, 8> mask{};  // the kernel refuses a mask that is shorter than its own
  CoreSet cores;
  if (sched_getaffinity(0, sizeof mask, mask.data()) != 0) return cores.set();
  for (std::size_t core = 0; core < sizeof mask * 8; ++core) {
    if (CPU_ISSET_S(core, sizeof mask, mask.data())) cores.set(core % cores.size());
  }
  return cores;
}

std::optional<int> core_quota(const std::filesystem::path& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const auto fields = split(line, ':');  // number, controllers, path
    if (fields.size() != 3) continue;
    const auto controllers = split(fields[1], ',');
    if (!fields[1].empty() && std::ranges::count(controllers, "cpu") == 0) continue;
    const std::filesystem::path mount = root / "sys/fs/cgroup" / fields[1];
    for (auto group = std::filesystem::path(fields[2]).relative_path();;
         group = group.parent_path()) {
      if (const auto quota = quota_of(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

std::optional<std::size_t> pinnable_bytes() {
  rlimit limit{};
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY ||
      may_lock(limit.rlim_cur + mib)) {
    return {};
  }
  return limit.rlim_cur - std::min<std::size_t>(limit.rlim_cur, pinned_bytes());
}

bool is_slow_to_rewrite_lines() {
#ifdef __x86_64__
  return __builtin_cpu_is("amdfam19h");  // Zen 3 and 4
#else
  return false;
#endif
}

double queued_seconds() {
  double running_nanoseconds = 0;
  double queued_nanoseconds = 0;
  std::ifstream("/proc/self/schedstat") >> running_nanoseconds >> queued_nanoseconds;
  return queued_nanoseconds / 1e9;
}

std::uint64_t random_word() {
  std::uint64_t word = 0;
  if (getrandom(&word, sizeof word, 0) != sizeof word) fail_with_errno("cannot get random bytes");
  return word;
}

}  // namespace copse
