#pragma once

#include <mpi.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <span>
#include <string>

#include "base/error.hpp"
#include "p2p/ofi/port.hpp"

namespace copse::bench {

// libfabric between two ranks, with no protocol on top: the baseline for what a provider can do.
class BareLink {
 public:
  // Collective over MPI_COMM_WORLD, which has two ranks.
  BareLink(const std::string& provider, int rank) : port_(find(provider), false), peer_(1 - rank) {
    std::array<p2p::ofi::Port::Address, 2> addresses{};
    const p2p::ofi::Port::Address own = port_.address();
    PMPI_Allgather(&own, sizeof own, MPI_BYTE, addresses.data(), sizeof own, MPI_BYTE,
                   MPI_COMM_WORLD);
    port_.set_addresses(addresses);
  }

  // Null data leaves that direction out.
  void swap(std::span<const double> out, std::span<double> in) {
    std::array<fi_context2, 2> contexts{};
    if (in.data() != nullptr) {
      post([&] {
        return fi_trecv(port_.endpoint(), in.data(), in.size_bytes(), nullptr, FI_ADDR_UNSPEC, 0, 0,
                        &contexts.front());
      });
    }
    if (out.data() != nullptr) {
      post([&] {
        return fi_tsend(port_.endpoint(), out.data(), out.size_bytes(), nullptr, port_.peer(peer_),
                        0, &contexts.back());
      });
    }
    while (pending_ > 0) poll();
  }

 private:
  static p2p::ofi::Info find(const std::string& provider) {
    for (p2p::ofi::Info& info : p2p::ofi::Library::get().find(provider)) {
      if (std::string_view(info->domain_attr->name) != "lo") return std::move(info);
    }
    fail(Fault::transport, "the provider {} has no interface but loopback", provider);
  }

  static bool is_ready(long result) {
    if (result != -FI_EAGAIN) p2p::ofi::Library::get().check(result, "libfabric");
    return result != -FI_EAGAIN;
  }

  void post(auto operation) {
    while (!is_ready(operation())) poll();
    ++pending_;
  }

  void poll() {
    fi_cq_msg_entry entry{};
    if (is_ready(fi_cq_read(port_.completions(), &entry, 1))) --pending_;
  }

  p2p::ofi::Port port_;
  int peer_;
  int pending_ = 0;
};

}  // namespace copse::bench
