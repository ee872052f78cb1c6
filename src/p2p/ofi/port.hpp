#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "p2p/ofi/library.hpp"

namespace copse::p2p::ofi {

// A registered memory region. Empty where the provider needs no registration.
class Registration {
 public:
  Registration() = default;
  explicit Registration(Owned<fid_mr> region) : region_(std::move(region)) {}

  void* descriptor() const { return region_ ? fi_mr_desc(region_.get()) : nullptr; }

 private:
  Owned<fid_mr> region_;
};

// An open libfabric endpoint, with its fabric, domain, address vector and completion queue.
class Port {
 public:
  using Address = std::array<char, 48>;  // InfiniBand's, the longest of a supported provider

  // Whether buffers must be registered.
  static bool registers(const fi_info& info, bool always_register) {
    return always_register || (info.domain_attr->mr_mode & FI_MR_LOCAL) != 0;
  }

  // The queues are sized for a job of `ranks`.
  Port(Info info, bool always_register, int ranks = 1);

  Address address() const;
  // Takes the addresses of all ranks. Each enters the address vector when it is first needed.
  void set_addresses(std::span<const Address> ranks);

  bool registers() const { return registers_; }
  // Registers memory for both sending and receiving. Throws if the provider refuses.
  Registration register_memory(const void* data, std::size_t bytes);
  // `access` is FI_SEND or FI_RECV. Empty if the provider refuses, as it may for read-only or
  // mapped files.
  std::optional<Registration> try_register_memory(const void* data, std::size_t bytes,
                                                  std::uint64_t access);

  // Cancels all that is posted. Registrations must end after this, and before the port does.
  void close_endpoint() { endpoint_.reset(); }

  const fi_info& info() const { return *info_; }
  fid_ep* endpoint() const { return endpoint_.get(); }
  fid_cq* completions() const { return completions_.get(); }
  fi_addr_t peer(int rank);

 private:
  void open_endpoint(int ranks);
  Registration activate(Owned<fid_mr> region);

  Info info_;
  bool registers_;
  std::uint64_t last_key_ = 0;
  std::vector<char> peer_addresses_;  // without the zeros that all of them end in
  std::size_t address_bytes_ = 0;     // of each entry in `peer_addresses_`
  std::unordered_map<int, fi_addr_t> peers_;
  // In the order of opening, so that they close in reverse.
  Owned<fid_fabric> fabric_;
  Owned<fid_domain> domain_;
  Owned<fid_av> addresses_;
  Owned<fid_cq> completions_;
  Owned<fid_ep> endpoint_;
};

}  // namespace copse::p2p::ofi
