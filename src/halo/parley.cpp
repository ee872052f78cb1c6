#include "halo/parley.hpp"

namespace copse::halo {

Parley::Parley(coll::Engine& engine, coll::Communicator& communicator, std::uint64_t context)
    : engine_(engine), communicator_(communicator), context_(context) {
  all_.rank = communicator.rank();
  all_.ranks = communicator.size();
  all_.start_allgather = [this](std::span<const std::byte> own, std::span<std::byte> all) {
    communicator_.run({.op = Op::allgather,
                       .bytes = own.size(),
                       .input = {own.data(), own.size()},
                       .output = {all.data(), all.size()}});
    return nullptr;
  };
  all_.test_allgather = [](void*) { return true; };
  all_.free_allgather = [](void*) {};
}

void Parley::trade_bytes(std::span<const int> peers, const datav::View& own,
                         const datav::View& theirs, std::size_t each_bytes) {
  p2p::Endpoint& endpoint = engine_.runtime()->transport.endpoint();
  const p2p::Tag tag = p2p::Tag::collective(mix(context_, digest("parley")), trades_++, 0);
  std::vector<p2p::Transfer> transfers(2 * peers.size());
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    const bool sends = i % 2 == 1;
    p2p::Transfer& transfer = transfers[i];
    transfer.peer = team().members()[peers[i / 2]];
    transfer.tag = tag;
    transfer.data.append((sends ? own : theirs).excerpt(i / 2 * each_bytes, each_bytes));
    sends ? endpoint.send(transfer) : endpoint.receive(transfer);
  }
  engine_.wait_for(transfers);
}

}  // namespace copse::halo
