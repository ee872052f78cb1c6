#include "p2p/keepalive.hpp"

#include "support/checks.hpp"
#include "support/placements.hpp"
#include "support/ranks.hpp"

namespace copse::test {

TEST_CASE("a keepalive is on loopback within a machine, and turns away a caller without its key") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    namespace keepalive = p2p::keepalive;
    constexpr std::chrono::seconds timeout(1);
    constexpr std::uint64_t key = 77;
    const std::vector<p2p::IpAddress> own = p2p::ip_addresses();
    const auto subnets = p2p::Subnets::of(keepalive::as_interfaces(own), 0);
    keepalive::Address address = keepalive::choose_address(own, subnets, place(0, {7}), "none");
    REQUIRE(address.ip == std::array<std::byte, 16>{std::byte{127}, {}, {}, std::byte{1}});
    const Descriptor listener = keepalive::listen_on(address);

    const Descriptor stranger = keepalive::connect_to(address, key + 1, timeout);
    CHECK(error_of([&] { keepalive::accept_from(listener, key, timeout); }) == Has{"did not call"});
    const Descriptor second_stranger = keepalive::connect_to(address, 0, timeout);
    const Descriptor caller = keepalive::connect_to(address, key, timeout);
    REQUIRE(write(caller.number(), "!", 1) == 1);
    const Descriptor answered = keepalive::accept_from(listener, key, timeout);
    char letter = 0;
    while (read(answered.number(), &letter, 1) < 0) usleep(1000);
    CHECK(letter == '!');
  });
}

}  // namespace copse::test
