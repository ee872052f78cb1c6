// Finds the provider and interface that all ranks can use, and opens the driver on them.
#include "p2p/network.hpp"

#include <fmt/format.h>
#include <netinet/in.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/machine.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ofi/ofi_driver.hpp"

namespace copse::p2p {
namespace {

using ofi::Info;
using ofi::Library;

// RDMA first. `net` is in libfabric 1.17 what `tcp` is in later versions.
std::vector<std::string> provider_names(const Settings& settings) {
  if (!settings.ofi_provider.empty()) return {settings.ofi_provider};
  return {"cxi", "efa", "verbs", "net", "tcp"};
}

template <class Address>
std::optional<Address> address_of(const fi_info& info, std::uint32_t format) {
  if (info.addr_format != format || info.src_addrlen < sizeof(Address)) return {};
  Address address{};
  std::memcpy(&address, info.src_addr, sizeof address);
  return address;
}

Interface describe(const fi_info& info) {
  const auto v4 = address_of<sockaddr_in>(info, FI_SOCKADDR_IN);
  const auto v6 = address_of<sockaddr_in6>(info, FI_SOCKADDR_IN6);
  return {
      .subnet = digest(info.fabric_attr->name),
      .address = v4 || v6 ? digest({static_cast<const char*>(info.src_addr), info.src_addrlen}) : 0,
      .is_loopback = (v4 && ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET) ||
                     (v6 && IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr))};
}

// One entry for each address that another rank could be given, with loopback first so that a
// machine with very many interfaces still offers it.
std::vector<Info> find_interfaces(const std::string& provider, const Settings& settings) {
  std::vector<Info> usable;
  for (Info& info : Library::get().find(provider)) {
    const std::string_view domain = info->domain_attr->name;
    const auto v6 = address_of<sockaddr_in6>(*info, FI_SOCKADDR_IN6);
    const auto is_same = [&](const Info& other) {
      return domain == other->domain_attr->name &&
             describe(*other).address == describe(*info).address;
    };
    if ((settings.ofi_interface.empty() || settings.ofi_interface == domain) &&
        !(v6 && IN6_IS_ADDR_LINKLOCAL(&v6->sin6_addr)) && std::ranges::none_of(usable, is_same)) {
      usable.push_back(std::move(info));
    }
  }
  std::ranges::stable_partition(usable,
                                [](const Info& info) { return describe(*info).is_loopback; });
  usable.resize(std::min(usable.size(), Interfaces().entries.size()));
  return usable;
}

// The interfaces of the first provider that every rank has.
std::vector<Info> agree_on_provider(const Bootstrap& bootstrap, const Settings& settings) {
  const std::vector<std::string> names = provider_names(settings);
  for (const std::string& name : names) {
    std::vector<Info> interfaces;
    bootstrap.together([&] { interfaces = find_interfaces(name, settings); });
    if (std::ranges::count(bootstrap.allgather(interfaces.size()), 0) == 0) return interfaces;
  }
  fail(Fault::transport, "no libfabric provider ({}) works on all ranks{}. `copse info` lists them",
       fmt::join(names, ", "),
       settings.ofi_interface.empty() ? "" : " with COPSE_OFI_INTERFACE=" + settings.ofi_interface);
}

}  // namespace

Network open_network(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings) {
  std::vector<Info> infos = agree_on_provider(bootstrap, settings);
  Interfaces own;
  for (const Info& info : infos) own.entries.at(own.count++) = describe(*info);
  const std::vector<Interfaces> offers = bootstrap.allgather(own);

  Network network;
  std::optional<ofi::Port> port;
  ofi::Port::Address address{};
  std::uint64_t key = 0;
  bootstrap.together([&] {
    auto choice = choose_interface(offers, placement);
    if (!choice && !settings.ofi_interface.empty()) choice = 0;  // the user knows better
    if (!choice) fail(Fault::transport, "no network interface leads to the other nodes");
    network.provider = infos[*choice]->fabric_attr->prov_name;
    network.interface = infos[*choice]->domain_attr->name;
    address = port.emplace(std::move(infos[*choice]), settings.ofi_register).address();
    key = random_word();
  });
  const std::vector<ofi::Port::Address> addresses = bootstrap.allgather(address);
  const std::uint64_t job_key = bootstrap.allgather(key).front();
  bootstrap.together([&] {
    port->connect(addresses);
    network.driver = std::make_unique<ofi::OfiDriver>(std::move(*port), job_key);
  });
  return network;
}

NetworkSurvey survey_network(const Settings& settings) {
  NetworkSurvey survey{Library::get().version(), {}};
  for (const std::string& name : provider_names(settings)) {
    const std::vector<Info> infos = find_interfaces(name, settings);
    if (infos.empty()) continue;
    auto& provider = survey.providers.emplace_back();
    provider.name = infos.front()->fabric_attr->prov_name;
    for (const Info& info : infos) {
      if (std::ranges::count(provider.interfaces, info->domain_attr->name) == 0) {
        provider.interfaces.emplace_back(info->domain_attr->name);
      }
    }
  }
  return survey;
}

}  // namespace copse::p2p
