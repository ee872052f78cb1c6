#include "p2p/rdma.hpp"

#include <algorithm>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

namespace copse::p2p {
namespace {

// Empty if the folder is absent.
std::vector<std::filesystem::path> entries_of(const std::filesystem::path& folder) {
  std::error_code absent;
  return {std::filesystem::directory_iterator(folder, absent), {}};
}

// The file reads "4: ACTIVE", or for instance "1: DOWN".
bool is_active_port(const std::filesystem::path& port) {
  std::string state;
  std::getline(std::ifstream(port / "state"), state);
  return state.ends_with(": ACTIVE");
}

bool has_active_port(const std::filesystem::path& device) {
  return std::ranges::any_of(entries_of(device / "ports"), is_active_port);
}

}  // namespace

// Slingshot's devices are no verbs devices, and list no ports.
bool has_active_rdma_device(const std::filesystem::path& device_classes) {
  return std::ranges::any_of(entries_of(device_classes / "infiniband"), has_active_port) ||
         !entries_of(device_classes / "cxi").empty();
}

}  // namespace copse::p2p
