#pragma once

#include <filesystem>

namespace copse::p2p {

// Whether this machine has an RDMA port that is up: InfiniBand, RoCE, iWARP, Omni-Path, EFA or
// Slingshot. It only reads the kernel's list of devices, and loads no library.
bool has_active_rdma_device(const std::filesystem::path& device_classes = "/sys/class");

}  // namespace copse::p2p
