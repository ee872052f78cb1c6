#include "base/machine.hpp"

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("the core quota is the tightest of the enclosing control groups") {
  const Folder root;
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  CHECK_FALSE(core_quota(root.path()).has_value());
  root.write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  root.write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  CHECK(core_quota(root.path()) == 3);
}

TEST_CASE("the core quota is also read from version 1 control groups") {
  const Folder root;
  root.write("proc/self/cgroup", "5:memory:/job\n4:cpu,cpuacct:/job\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  CHECK(core_quota(root.path()) == 2);
}

}  // namespace copse::test
