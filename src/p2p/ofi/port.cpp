#include "p2p/ofi/port.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>
#include <string_view>

#include "base/error.hpp"
#include "p2p/ofi/memory_hooks.hpp"
#include "p2p/ofi/rxm.hpp"
#include "p2p/ofi/scoped_variable.hpp"

namespace copse::p2p::ofi {
namespace {

void check(long result, std::string_view function) { Library::get().check(result, function); }

// Calls `open` with a place for the new object, as libfabric's constructors want.
template <class T>
Owned<T> make(std::string_view function, auto open) {
  T* object = nullptr;
  check(open(&object), function);
  return Owned<T>(object);
}

}  // namespace

Port::Port(Info info, bool always_register, int ranks)
    : info_(std::move(info)),
      registers_(registers(*info_, always_register)),
      fabric_(Library::get().open_fabric(*info_)) {
  std::optional<ScopedVariable> shared_receives;
  if (rxm::is_on_verbs(*info_) && rxm::shares_receives(ranks))
    shared_receives.emplace("FI_OFI_RXM_USE_SRX", "1");
  const HookGuard hooks(*info_);
  open_endpoint(ranks);
  hooks.check();
}

void Port::open_endpoint(int ranks) {
  domain_ = make<fid_domain>(
      "fi_domain", [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });

  fi_av_attr av_attributes{};
  av_attributes.type = FI_AV_TABLE;
  av_attributes.count = ranks;
  addresses_ = make<fid_av>("fi_av_open", [&](auto out) {
    return fi_av_open(domain_.get(), &av_attributes, out, nullptr);
  });

  fi_cq_attr cq_attributes{};
  cq_attributes.format = FI_CQ_FORMAT_MSG;
  cq_attributes.size = info_->tx_attr->size + info_->rx_attr->size;
  completions_ = make<fid_cq>("fi_cq_open", [&](auto out) {
    return fi_cq_open(domain_.get(), &cq_attributes, out, nullptr);
  });

  endpoint_ = make<fid_ep>("fi_endpoint", [&](auto out) {
    return fi_endpoint(domain_.get(), info_.get(), out, nullptr);
  });
  check(fi_ep_bind(endpoint(), &addresses_->fid, 0), "fi_ep_bind");
  check(fi_ep_bind(endpoint(), &completions_->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check(fi_enable(endpoint()), "fi_enable");
}

Port::Address Port::address() const {
  Address address{};
  std::size_t bytes = address.size();
  check(fi_getname(&endpoint_->fid, address.data(), &bytes), "fi_getname");
  return address;
}

void Port::set_addresses(std::span<const Address> ranks) {
  for (const Address& address : ranks) {
    const std::string_view bytes(address.data(), address.size());
    address_bytes_ = std::max(address_bytes_, bytes.find_last_not_of('\0') + 1);
  }
  peer_addresses_.reserve(ranks.size() * address_bytes_);
  for (const Address& address : ranks)
    peer_addresses_.insert(peer_addresses_.end(), address.data(), address.data() + address_bytes_);
}

fi_addr_t Port::peer(int rank) {
  if (const auto known = peers_.find(rank); known != peers_.end()) return known->second;
  alignas(std::uint64_t) Address address{};
  std::copy_n(peer_addresses_.data() + rank * address_bytes_, address_bytes_, address.begin());
  fi_addr_t inserted = FI_ADDR_UNSPEC;
  if (fi_av_insert(addresses_.get(), address.data(), 1, &inserted, 0, nullptr) != 1)
    fail(Fault::transport, "libfabric refuses the address of rank {}", rank);
  return peers_[rank] = inserted;
}

Registration Port::register_memory(const void* data, std::size_t bytes) {
  if (!registers_) return {};
  return activate(make<fid_mr>("fi_mr_reg", [&](auto out) {
    return fi_mr_reg(domain_.get(), data, bytes, FI_SEND | FI_RECV, 0, ++last_key_, 0, out,
                     nullptr);
  }));
}

std::optional<Registration> Port::try_register_memory(const void* data, std::size_t bytes,
                                                      std::uint64_t access) {
  if (!registers_) return Registration();
  fid_mr* region = nullptr;
  if (fi_mr_reg(domain_.get(), data, bytes, access, 0, ++last_key_, 0, &region, nullptr) != 0)
    return {};
  return activate(Owned<fid_mr>(region));
}

Registration Port::activate(Owned<fid_mr> region) {
  if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
    check(fi_mr_bind(region.get(), &endpoint_->fid, 0), "fi_mr_bind");
    check(fi_mr_enable(region.get()), "fi_mr_enable");
  }
  return Registration(std::move(region));
}

}  // namespace copse::p2p::ofi
