#include "p2p/keepalive.hpp"

#include <netinet/in.h>

#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {

TEST_CASE("a lifeline is on loopback within a machine, and turns away a caller without its key") {
  on_ranks(1, [](const p2p::Bootstrap& bootstrap) {
    namespace keepalive = p2p::keepalive;
    constexpr std::chrono::seconds patience(1);
    const p2p::Placement placement(0, std::array{p2p::Whereabouts::here(1)}, Settings());
    keepalive::Address address = keepalive::choose_address(bootstrap, placement, "none");
    REQUIRE(reinterpret_cast<const sockaddr_in&>(address.socket).sin_addr.s_addr ==
            htonl(INADDR_LOOPBACK));
    const Descriptor listener = keepalive::listen_on(address);

    const Descriptor stranger = keepalive::call({address.socket, address.key + 1}, patience);
    CHECK(error_of([&] { keepalive::answer(listener, address.key, patience); }) ==
          Has{"did not call"});
    const Descriptor second_stranger = keepalive::call({address.socket, 0}, patience);
    const Descriptor caller = keepalive::call(address, patience);
    REQUIRE(write(caller.number(), "!", 1) == 1);
    const Descriptor answered = keepalive::answer(listener, address.key, patience);
    char letter = 0;
    while (read(answered.number(), &letter, 1) < 0) usleep(1000);
    CHECK(letter == '!');
  });
}

}  // namespace copse::test
