#include "p2p/node_memory.hpp"

#include <algorithm>

#include "node/shared_heap.hpp"

namespace copse::p2p {

NodeMemory::NodeMemory(ProcessInfo& own)
    : arena_(std::make_shared<node::Arena>(own.process.secret)),
      server_(std::make_unique<node::FileServer>(own.process)),
      header_offset_bytes_(arena_->allocate(sizeof(Header)).offset_bytes),
      own_header_(*reinterpret_cast<Header*>(arena_->own(header_offset_bytes_))) {
  own.memory_descriptor = arena_->descriptor();
  own_header_.sample = {*arena_, {&header_offset_bytes_, sizeof header_offset_bytes_}};
}

NodeMemory::~NodeMemory() { node::SharedHeap::instance().stop_using(*arena_); }

void NodeMemory::attach(const Placement& placement) {
  placement_ = &placement;
  headers_.assign(placement.local_ranks().size(), &own_header_);
  std::vector<node::Arena::Peer> peers;
  for (const int rank : placement.local_ranks()) {
    const ProcessInfo& info = placement.info_of(rank);
    peers.push_back({rank, info.process, info.memory_descriptor});
  }
  const node::FileOwner& own = placement.info_of(placement.rank()).process;
  const auto sees_own = [&](const node::Arena::Peer& peer) {
    return own.is_visible_to(peer.owner);
  };
  if (std::ranges::all_of(peers, sees_own)) server_.reset();
  if (server_) server_->start();
  arena_->attach(peers, placement.place_of(placement.rank()));
  for (int place = 0; place < std::ssize(peers); ++place)
    headers_[place] = reinterpret_cast<Header*>(arena_->of(place, header_offset_bytes_));
}

bool NodeMemory::try_kernel_copy() {
  const int next = (placement_->place_of(placement_->rank()) + 1) % arena_->ranks();
  std::uint64_t word = 0;
  return headers_[next]->sample.read(*arena_, next, 0, {&word, sizeof word}) &&
         is_kernel_copy_fast();
}

void NodeMemory::allow_loans(bool kernel_copy_pays, bool can_share_arrays) {
  kernel_copy_pays_ = kernel_copy_pays;
  if (can_share_arrays && arena_->ranks() > 1) node::SharedHeap::instance().begin_using(arena_);
}

}  // namespace copse::p2p
