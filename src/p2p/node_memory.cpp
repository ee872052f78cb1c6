#include "p2p/node_memory.hpp"

namespace copse::p2p {

NodeMemory::NodeMemory(std::size_t area_bytes, ProcessInfo& own)
    : file_(sizeof(Header) + area_bytes, sizeof(Header), own.nonce), own_(file_.map()) {
  own.memory_descriptor = file_.address().descriptor;
}

void NodeMemory::attach(const Placement& placement) {
  placement_ = &placement;
  files_.assign(placement.local_ranks().size(), own_.data());
  for (const int rank : placement.local_ranks()) {
    if (rank == placement.rank()) continue;
    const ProcessInfo& info = placement.info_of(rank);
    others_.push_back(SharedFile::map(
        rank, {info.pid, info.memory_descriptor, info.nonce, file_.address().bytes}));
    files_[placement.place_of(rank)] = others_.back().data();
  }
}

}  // namespace copse::p2p
