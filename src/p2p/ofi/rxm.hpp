// How much ofi_rxm needs, on top of verbs, for a job of a given size. See fi_rxm(7).
#pragma once

#include <rdma/fabric.h>

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "copse/arithmetic.hpp"

namespace copse::p2p::ofi::rxm {

// The defaults of ofi_rxm, which pins its buffers in chunks, as it comes to need them.
constexpr std::size_t receives_for_a_peer = 128;
constexpr std::size_t shared_receives = 4096;
constexpr std::size_t buffers_in_a_chunk = 1024;
constexpr std::size_t buffer_bytes = 17 * kib;  // with its headers

inline bool is_on_verbs(const fi_info& info) {
  return std::string_view(info.fabric_attr->prov_name) == "verbs;ofi_rxm";
}

// Whether one receive queue for all peers takes less memory than one for each.
constexpr bool shares_receives(std::size_t ranks) {
  return ranks * receives_for_a_peer > shared_receives;
}

// The number of peers for which the completion queue is sized. libfabric reads it once, so it must
// also do for a larger job later in the process. Such a job shares its receives, and has no more
// sends in flight than there is room for with 64 peers.
constexpr std::size_t universe_size(std::size_t ranks) { return std::max<std::size_t>(ranks, 64); }

// One chunk for sends, and enough for the posted receives and for half a chunk of waiting messages.
constexpr std::size_t pinned_bytes(std::size_t ranks) {
  const std::size_t posted = std::min(ranks * receives_for_a_peer, shared_receives);
  const std::size_t chunks = 1 + divide_up(posted + buffers_in_a_chunk / 2, buffers_in_a_chunk);
  return chunks * buffers_in_a_chunk * buffer_bytes;
}

}  // namespace copse::p2p::ofi::rxm
