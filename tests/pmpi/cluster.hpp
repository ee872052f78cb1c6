// Several emulated machines, which only root can make.
#pragma once

#include "pmpi/launch.hpp"

namespace copse::test {

class Cluster : Immovable {
 public:
  explicit Cluster(int hosts) { REQUIRE(command(fmt::format("up {}", hosts)).status == 0); }
  ~Cluster() { std::system((prefix_ + " down").c_str()); }

  // Runs hosts.sh.
  Outcome command(const std::string& words, const std::string& settings = "") const {
    return shell(fmt::format("{} {} {}", settings, prefix_, words), folder_);
  }

  const std::string& prefix() const { return prefix_; }
  const Folder& folder() const { return folder_; }

  // The least that any host has sent.
  long fewest_bytes_sent() const {
    return std::stol(command("stats | awk 'NR > 1 { print $2 }' | sort -n").out);
  }

 private:
  std::string prefix_ = fmt::format("HOSTS_NAME=copse{}test $HOSTS", getpid());
  Folder folder_;
};

// If not, the test case is marked as skipped.
inline bool can_make_hosts() {
  const bool can = shell("unshare --net --uts --ipc --mount true").status == 0;
  if (!can) skip("this user cannot make namespaces");
  return can;
}

}  // namespace copse::test
