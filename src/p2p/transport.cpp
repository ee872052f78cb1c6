#include "p2p/transport.hpp"

namespace copse::p2p {

void Transport::require_fit(const Transfer& receive, int rank, std::size_t bytes,
                            std::uint32_t signature) {
  const std::size_t room = receive.data.bytes();
  if (receive.has_spare_room ? bytes > room : bytes != room)
    fail_on_lengths(receive.peer, bytes, rank, room);
  if (signature != receive.signature) fail_on_signatures(receive.peer, rank);
}

void Transport::fail_on_lengths(int sender, std::size_t sent, int receiver, std::size_t wanted) {
  fail(Fault::mismatch,
       "ranks disagree about a collective: rank {} sends {} bytes where rank {} expects {}", sender,
       sent, receiver, wanted);
}

void Transport::fail_on_signatures(int peer, int rank) {
  fail(Fault::mismatch,
       "ranks disagree about a collective: rank {} has another operation, root, length, type or "
       "operator than rank {}",
       peer, rank);
}

}  // namespace copse::p2p
