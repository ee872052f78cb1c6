#include "p2p/ofi/providers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "copse/arithmetic.hpp"
#include "p2p/ip_addresses.hpp"
#include "p2p/nic.hpp"

namespace copse::p2p::ofi {
namespace {

std::string nic_name(const fi_info& info) {
  const fi_device_attr* const device = info.nic != nullptr ? info.nic->device_attr : nullptr;
  return device != nullptr && device->name != nullptr ? device->name : info.domain_attr->name;
}

// Empty for an IP address that is of no use to other ranks. The verbs provider gives InfiniBand
// and RoCE the same fabric name, so an IP subnet says more where there is one.
std::optional<Interface> describe(const fi_info& info, const std::vector<IpAddress>& addresses) {
  const fi_link_attr unknown{};
  const fi_link_attr& link =
      info.nic != nullptr && info.nic->link_attr != nullptr ? *info.nic->link_attr : unknown;
  const NicFacts facts = nic_facts(nic_name(info), allowed_cores());
  Interface interface{
      .subnet = digest(fmt::format("{} {} {}", info.fabric_attr->name, info.addr_format,
                                   link.network_type != nullptr ? link.network_type : "")),
      .nic = digest(nic_name(info)),
      .megabits_per_second = facts.megabits_per_second != 0
                                 ? facts.megabits_per_second
                                 : static_cast<std::uint32_t>(link.speed / 1'000'000),
      .distance = facts.distance};
  if ((info.addr_format != FI_SOCKADDR_IN && info.addr_format != FI_SOCKADDR_IN6) ||
      info.src_addr == nullptr) {
    return interface;
  }
  const std::uint64_t host = host_digest(*static_cast<const sockaddr*>(info.src_addr));
  const auto address = std::ranges::find(addresses, host, &IpAddress::host);
  if (address == addresses.end()) return {};
  interface.subnet = address->subnet;
  interface.address = host;
  interface.is_loopback = address->is_loopback;
  return interface;
}

}  // namespace

// Plain "verbs" would give ofi_rxd where a NIC has no IP address, and its manual calls that
// unfinished. `net` is in libfabric 1.17 what `tcp` is in later versions.
std::vector<std::string> provider_names(const Settings& settings) {
  const std::string verbs = "verbs;ofi_rxm";
  if (settings.ofi_provider.empty()) return {"cxi", "efa", verbs, "net", "tcp"};
  return {settings.ofi_provider == "verbs" ? verbs : settings.ofi_provider};
}

std::vector<ProviderInterface> find_interfaces(const std::string& provider,
                                               const Settings& settings) {
  std::vector<Info> infos = Library::get().find(provider);
  if (infos.empty()) return {};
  const std::vector<IpAddress> addresses = ip_addresses();
  std::vector<ProviderInterface> usable;
  for (Info& info : infos) {
    const std::string_view domain = info->domain_attr->name;
    if (!settings.ofi_interface.empty() && settings.ofi_interface != domain) continue;
    const std::optional<Interface> interface = describe(*info, addresses);
    const auto is_same = [&](const ProviderInterface& other) {
      return other.interface.nic == interface->nic && other.interface.address == interface->address;
    };
    if (interface && std::ranges::none_of(usable, is_same))
      usable.push_back({std::move(info), *interface});
  }
  return usable;
}

}  // namespace copse::p2p::ofi
