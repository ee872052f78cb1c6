// Finds the provider and interfaces that all ranks can use, and opens the driver on them.
#include "p2p/network.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/log.hpp"
#include "base/machine.hpp"
#include "p2p/interface_choice.hpp"
#include "p2p/ofi/ofi_driver.hpp"
#include "p2p/ofi/providers.hpp"
#include "p2p/ofi/rxm.hpp"

namespace copse::p2p {
namespace {

using ofi::Library;
using ofi::ProviderInterface;

// ofi_rxm pins its buffers when a connection is made, and retries for ever if it cannot.
void check_room_to_pin(const fi_info& info, int ranks) {
  if (!ofi::rxm::is_on_verbs(info)) return;
  const std::size_t needed = ofi::rxm::pinned_bytes(ranks) + ofi::OfiDriver::pinned_bytes;
  if (const auto room = pinnable_bytes(); room && *room < needed) {
    fail(Fault::transport, "it needs {} MiB of locked memory, and `ulimit -l` leaves {} MiB",
         divide_up(needed, mib), *room / mib);
  }
}

// What the ranks can use. Providers are numbered in the order of preference.
struct Proposal {
  static Proposal combine(const Proposal& lower, const Proposal& higher) {
    return {Subnets::combine(lower.subnets, higher.subnets),
            Subnets::combine(lower.ip_subnets, higher.ip_subnets),
            std::min(lower.lowest_provider, higher.lowest_provider),
            std::max(lower.highest_provider, higher.highest_provider),
            lower.has_failed || higher.has_failed,
            lower.is_pinning_limited || higher.is_pinning_limited};
  }

  Subnets subnets;                    // of the provider
  Subnets ip_subnets;                 // for the failure detector
  std::uint32_t lowest_provider = 0;  // among the ranks' first choices
  std::uint32_t highest_provider = 0;
  bool has_failed = false;
  bool is_pinning_limited = false;
};

// What each rank tells all others once it has opened the provider.
struct EndpointInfo {
  ofi::Port::Address address{};
  keepalive::Address listener{};
  std::uint32_t nic : 30 = 0;
  std::uint32_t has_failed : 1 = 0;
  std::uint32_t has_no_socket : 1 = 0;
};
static_assert(sizeof(EndpointInfo) == 72);

// One rank's part in opening the network.
class Opening {
 public:
  Opening(const Bootstrap& bootstrap, const Placement& placement, const Settings& settings)
      : bootstrap_(bootstrap), placement_(placement), settings_(settings) {}

  const std::vector<std::string>& providers() const { return providers_; }

  // Collective. The number of the first provider from `first` on that all ranks have, or else
  // providers().size().
  std::uint32_t agree_on_provider(std::uint32_t first) {
    for (;; first = agreed_.highest_provider) {
      Proposal own;
      const std::optional<Error> error = error_from([&] { own = propose(first); });
      own.has_failed = error.has_value();
      agreed_ = bootstrap_.allreduce(own);
      if (agreed_.has_failed) throw bootstrap_.first_error(error);
      if (agreed_.lowest_provider == agreed_.highest_provider) return agreed_.highest_provider;
    }
  }

  // Collective. Opens the provider that the ranks have agreed on.
  Network open(Rails rails, bool has_detector) {
    Network network;
    EndpointInfo own;
    std::unique_ptr<ofi::OfiDriver> driver;
    const std::optional<Error> error =
        error_from([&] { driver = open_driver(rails, network, own); });
    Descriptor listener;
    network.socket_error = error_from([&] { listener = listen(network.interface, own.listener); });
    own.has_failed = error ? 1 : 0;
    own.has_no_socket = network.socket_error || !has_detector ? 1 : 0;

    const std::vector<EndpointInfo> endpoints = bootstrap_.allgather(own);
    if (std::ranges::any_of(endpoints,
                            [](const EndpointInfo& endpoint) { return endpoint.has_failed != 0; }))
      throw bootstrap_.first_error(error);
    std::vector<ofi::Port::Address> addresses;
    std::vector<std::uint32_t> nics;
    for (const EndpointInfo& endpoint : endpoints) {
      addresses.push_back(endpoint.address);
      nics.push_back(endpoint.nic);
    }
    driver->set_addresses(addresses);
    network.driver = std::move(driver);
    network.greetings = Greetings::of(placement_, nics);
    if (std::ranges::none_of(
            endpoints, [](const EndpointInfo& endpoint) { return endpoint.has_no_socket != 0; })) {
      const int next = FailureDetector::ring_neighbors(placement_, true).back();
      network.sockets = {std::move(listener), endpoints[next].listener};
    }
    return network;
  }

 private:
  std::vector<Interface> interfaces() const {
    std::vector<Interface> all(usable_.size());
    std::ranges::transform(usable_, all.begin(), &ProviderInterface::interface);
    return all;
  }

  Proposal propose(std::uint32_t provider) {
    Library::get(bootstrap_.ranks);
    for (usable_.clear(); provider < providers_.size(); ++provider) {
      usable_ = ofi::find_interfaces(providers_[provider], settings_);
      if (!usable_.empty()) break;
    }
    ip_addresses_ = ip_addresses();
    const int machine = placement_.machine_of(placement_.rank());
    const bool registers =
        !usable_.empty() && ofi::Port::registers(*usable_.front().info, settings_.ofi_register);
    return {.subnets = Subnets::of(interfaces(), machine),
            .ip_subnets = Subnets::of(keepalive::as_interfaces(ip_addresses_), machine),
            .lowest_provider = provider,
            .highest_provider = provider,
            .is_pinning_limited = registers && pinnable_bytes()};
  }

  std::unique_ptr<ofi::OfiDriver> open_driver(Rails rails, Network& network,
                                              EndpointInfo& endpoint) const {
    const auto choice = choose_interface(interfaces(), agreed_.subnets, placement_, rails);
    if (!choice && settings_.ofi_interface.empty())  // a user who has named one knows better
      fail(Fault::transport, "no network interface leads to the other nodes");
    const ProviderInterface& entry = usable_[choice.value_or(0)];
    network.provider = entry.info->fabric_attr->prov_name;
    network.interface = entry.info->domain_attr->name;
    check_room_to_pin(*entry.info, bootstrap_.ranks);
    ofi::Port port(Library::get().copy(*entry.info), settings_.ofi_register, bootstrap_.ranks);
    endpoint.address = port.address();
    endpoint.nic = entry.interface.nic % (1 << 30);
    const auto pinning =
        agreed_.is_pinning_limited ? ofi::Pinning::at_start_only : ofi::Pinning::on_demand;
    return std::make_unique<ofi::OfiDriver>(std::move(port), placement_.job_key(), pinning);
  }

  // Only a node's first rank accepts a connection from another node.
  Descriptor listen(std::string_view interface, keepalive::Address& address) const {
    if (placement_.local_ranks().front() != placement_.rank()) return Descriptor();
    address = keepalive::choose_address(ip_addresses_, agreed_.ip_subnets, placement_, interface);
    return keepalive::listen_on(address);
  }

  const Bootstrap& bootstrap_;
  const Placement& placement_;
  const Settings& settings_;
  std::vector<std::string> providers_ = ofi::provider_names(settings_);
  std::vector<ProviderInterface> usable_;  // this rank's, of the agreed provider
  std::vector<IpAddress> ip_addresses_;
  Proposal agreed_;
};

}  // namespace

Network open_network(const Bootstrap& bootstrap, const Placement& placement,
                     const Settings& settings, Rails rails, bool has_detector) {
  Opening opening(bootstrap, placement, settings);
  const std::vector<std::string>& names = opening.providers();
  std::string first_failure;
  for (std::uint32_t provider = opening.agree_on_provider(0); provider < names.size();
       provider = opening.agree_on_provider(provider + 1)) {
    try {
      Network network = opening.open(rails, has_detector);
      if (!first_failure.empty() && bootstrap.rank == 0)
        notice(fmt::format("{}. So copse uses {}", first_failure, network.provider));
      return network;
    } catch (const Error& cause) {
      if (first_failure.empty())
        first_failure =
            fmt::format("cannot use the provider {}: {}", names[provider], cause.what());
    }
  }
  if (!first_failure.empty()) throw Error(Fault::transport, first_failure);
  fail(Fault::transport, "no libfabric provider ({}) works on all ranks{}. `copse info` lists them",
       fmt::join(names, ", "),
       settings.ofi_interface.empty() ? "" : " with COPSE_OFI_INTERFACE=" + settings.ofi_interface);
}

NetworkSurvey survey_network(const Settings& settings) {
  NetworkSurvey survey{Library::get().version(), {}};
  for (const std::string& name : ofi::provider_names(settings)) {
    const std::vector<ProviderInterface> usable = ofi::find_interfaces(name, settings);
    if (usable.empty()) continue;
    auto& provider = survey.providers.emplace_back();
    provider.name = usable.front().info->fabric_attr->prov_name;
    for (const ProviderInterface& entry : usable) {
      const char* const domain = entry.info->domain_attr->name;
      if (std::ranges::count(provider.interfaces, domain) == 0)
        provider.interfaces.emplace_back(domain);
    }
  }
  return survey;
}

}  // namespace copse::p2p
