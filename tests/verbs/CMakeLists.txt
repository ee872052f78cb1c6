# Tests that need an RDMA device, and run in a guest that has one.
