#include "halo/setup_comm.hpp"

namespace copse::halo {

SetupComm::SetupComm(runtime::Runtime& runtime, runtime::Dispatcher& dispatcher,
                     std::uint64_t context)
    : runtime_(runtime), dispatcher_(dispatcher), context_(context) {
  bootstrap_.rank = dispatcher.rank();
  bootstrap_.ranks = dispatcher.size();
  bootstrap_.start_allgather = [this](std::span<const std::byte> own, std::span<std::byte> all) {
    dispatcher_.run({.op = Op::allgather,
                     .bytes = own.size(),
                     .input = {own.data(), own.size()},
                     .output = {all.data(), all.size()}});
    return nullptr;
  };
  bootstrap_.test_allgather = [](void*) { return true; };
  bootstrap_.free_allgather = [](void*) {};
}

void SetupComm::sendrecv_bytes(std::span<const int> peers, const datav::View& own,
                               const datav::View& theirs, std::size_t each_bytes) {
  p2p::Endpoint& endpoint = runtime_.router()->endpoint();
  const p2p::Tag tag = p2p::Tag::collective(mix(context_, digest("parley")), sendrecvs_++, 0);
  std::vector<p2p::Transfer> transfers(2 * peers.size());
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    const bool sends = i % 2 == 1;
    p2p::Transfer& transfer = transfers[i];
    transfer.peer = group().members()[peers[i / 2]];
    transfer.tag = tag;
    transfer.data.append((sends ? own : theirs).excerpt(i / 2 * each_bytes, each_bytes));
    sends ? endpoint.send(transfer) : endpoint.receive(transfer);
  }
  runtime_.wait_for(transfers);
}

}  // namespace copse::halo
