#include "p2p/rdma.hpp"

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("an RDMA device counts once one of its ports is active") {
  const Folder classes;
  CHECK_FALSE(p2p::has_active_rdma_device(classes.path()));
  classes.write("infiniband/mlx5_0/ports/1/state", "1: DOWN\n");
  classes.write("infiniband/mlx5_1/ports/1/state", "2: INIT\n");
  CHECK_FALSE(p2p::has_active_rdma_device(classes.path()));
  classes.write("infiniband/mlx5_1/ports/2/state", "4: ACTIVE\n");
  CHECK(p2p::has_active_rdma_device(classes.path()));
}

TEST_CASE("a Slingshot device counts without ports") {
  const Folder classes;
  classes.write("cxi/cxi0/uevent", "");
  CHECK(p2p::has_active_rdma_device(classes.path()));
}

}  // namespace copse::test
