// What does not belong to the job is kept out.
#include <netinet/in.h>
#include <sys/socket.h>

#include <random>

#include "bare_driver.hpp"
#include "node/shared_file.hpp"
#include "p2p/ofi/ofi_driver.hpp"
#include "p2p/rdma.hpp"
#include "p2p/shm_driver.hpp"
#include "support/checks.hpp"
#include "support/lone_rank.hpp"
#include "support/mock_driver.hpp"
#include "support/ranks.hpp"
#include "support/skip.hpp"

namespace copse::test {
namespace {

using p2p::Header;
using p2p::PacketKind;

// Delivers one frame, and sends nothing.
class OneFrame final : public MockDriver {
 public:
  OneFrame(const Header& header, std::size_t bytes) : frame_(bytes) {
    std::memcpy(frame_.data(), &header, std::min(bytes, sizeof header));
  }

  bool poll(Listener& listener) override { return listener.on_frame(frame_); }

 private:
  std::vector<std::byte> frame_;
};

std::string error_for(const Header& header, std::size_t frame_bytes = sizeof(Header)) {
  p2p::Endpoint endpoint = endpoint_over(std::make_unique<OneFrame>(header, frame_bytes));
  return error_of([&] { endpoint.poll(); });
}

// Connects to each port on which this process listens on loopback.
std::vector<Descriptor> call_own_ports() {
  std::vector<Descriptor> connections;
  for (int number = 0; number < 1024; ++number) {
    int listens = 0;
    sockaddr_in address{};
    auto* const name = reinterpret_cast<sockaddr*>(&address);
    socklen_t flag_bytes = sizeof listens;
    socklen_t name_bytes = sizeof address;
    getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_bytes);
    if (listens == 0 || getsockname(number, name, &name_bytes) != 0 ||
        address.sin_addr.s_addr != htonl(INADDR_LOOPBACK)) {
      continue;
    }
    const Descriptor& caller = connections.emplace_back(socket(AF_INET, SOCK_STREAM, 0));
    REQUIRE(connect(caller.number(), name, name_bytes) == 0);
  }
  return connections;
}

}  // namespace

TEST_CASE("a packet with a length, a rank or a kind that cannot be is refused") {
  const auto relayed_for = [](int author) {
    return Header{.kind = PacketKind::eager, .label = p2p::Tag::relayed(0, 0, author).label()};
  };
  const Header eight_bytes{.kind = PacketKind::eager, .source = 1, .bytes = 8};
  CHECK(error_for(eight_bytes, sizeof(Header) + 8) == "(no error)");
  CHECK(error_for(relayed_for(1)) == "(no error)");

  const Has refusal{"rank 0 received a malformed packet"};
  CHECK(error_for(eight_bytes, sizeof(Header) + 7) == refusal);
  CHECK(error_for(eight_bytes, sizeof(Header) + 9) == refusal);
  CHECK(error_for({}, sizeof(Header) - 1) == refusal);
  CHECK(error_for({.kind = PacketKind::eager, .bytes = ~std::uint64_t{0}}) == refusal);
  CHECK(error_for({.source = -1}) == refusal);
  CHECK(error_for({.source = 2}) == refusal);
  CHECK(error_for(relayed_for(2)) == refusal);
  CHECK(error_for({.kind = std::bit_cast<PacketKind>(std::uint8_t{5})}) == refusal);
}

TEST_CASE("a fragment that fits no posted receive is refused, and writes nothing") {
  struct Forgery {
    std::uint32_t receive_id;
    std::size_t bytes;
  };
  for (const Forgery forgery : {Forgery{1, 8}, Forgery{0, 9}}) {
    on_ranks(1, [&](const p2p::Bootstrap&) {
      const LoneRank rank;
      p2p::ShmDriver driver(rank.memory, rank.placement);
      std::string sent(9, 's');
      std::string room(9, 'r');
      p2p::Transfer send;
      p2p::Transfer receive;
      send.data.append({sent.data(), sent.size()});
      receive.data.append({room.data(), room.size()});
      REQUIRE(driver.expect_piece({&receive, 0, 8}) == 0U);
      driver.send_piece({&send, 0, forgery.bytes}, forgery.receive_id);
      LabelCollector heard;
      driver.poll(heard);
      CHECK(error_of([&] { driver.poll(heard); }) == Has{"received a malformed fragment"});
      CHECK(room == "rrrrrrrrr");
    });
  }
}

TEST_CASE("a rank that has fragments to post takes only as many in a poll") {
  on_ranks(1, [&](const p2p::Bootstrap&) {
    const LoneRank rank;
    p2p::ShmDriver driver(rank.memory, rank.placement);
    constexpr std::size_t bytes = 64 * p2p::Inbox::payload_bytes;
    std::string sent(bytes, 's');
    std::string room(2 * bytes, 'r');
    p2p::Transfer send;
    p2p::Transfer receive;
    send.data.append({sent.data(), sent.size()});
    receive.data.append({room.data(), room.size()});
    for (const std::size_t offset_bytes : {std::size_t{0}, bytes})
      driver.send_piece({&send, 0, bytes},
                        driver.expect_piece({&receive, offset_bytes, bytes}).value_or(0));
    LabelCollector heard;
    driver.poll(heard);
    driver.poll(heard);
    CHECK(room.find('r') == bytes / 4);
    CHECK(room[bytes] == 'r');
    while (driver.poll(heard)) {
    }
    CHECK((room == sent + sent));
  });
}

TEST_CASE("another job's frames are dropped") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    p2p::ofi::Port port = local_port();
    const std::array<p2p::ofi::Port::Address, 1> address{port.address()};
    port.set_addresses(address);
    p2p::ofi::OfiDriver receiver(std::move(port), 1);
    LabelCollector heard;
    for (const std::uint64_t key : {2, 1}) {
      p2p::ofi::Port other = local_port();
      other.set_addresses(address);
      p2p::ofi::OfiDriver sender(std::move(other), key);
      const std::array packet{p2p::Outgoing{{.label = key}}};
      bool is_sent = false;
      for (bool has_arrived = false; !has_arrived; has_arrived = receiver.poll(heard)) {
        is_sent = is_sent || sender.send_frame(0, packet).packets == 1;
        sender.poll(heard);
      }
    }
    CHECK(heard.labels == std::vector<std::uint64_t>{1});
  });
}

TEST_CASE("a stranger's message that is too long for a frame is dropped") {
  on_ranks(1, [](const p2p::Bootstrap&) {
    p2p::ofi::Port port = local_port();
    const std::vector address(1, port.address());
    port.set_addresses(address);
    p2p::ofi::OfiDriver driver(std::move(port), 1);
    LabelCollector heard;

    for (const std::size_t bytes : {20 * kib, 300 * kib}) {
      const std::vector<char> message(bytes);
      p2p::ofi::Port stranger = local_port();
      stranger.set_addresses(address);
      const p2p::ofi::Registration registration = stranger.register_memory(message.data(), bytes);
      fi_context2 context{};
      bool is_sent = false;
      for (bool has_arrived = false; !has_arrived; has_arrived = driver.poll(heard)) {
        is_sent = is_sent || fi_send(stranger.endpoint(), message.data(), bytes,
                                     registration.descriptor(), stranger.peer(0), &context) == 0;
        fi_cq_msg_entry entry{};
        fi_cq_read(stranger.completions(), &entry, 1);
      }
      stranger.close_endpoint();
    }

    const std::array packet{p2p::Outgoing{{.label = 7}}};
    for (bool is_sent = false; heard.labels.empty(); driver.poll(heard)) {
      is_sent = is_sent || driver.send_frame(0, packet).packets == 1;
    }
    CHECK(heard.labels == std::vector<std::uint64_t>{7});
  });
}

TEST_CASE("stray connections, silent or not, do not disturb a job") {
  if (p2p::has_active_rdma_device()) return skip("an RDMA provider listens on no TCP port");
  on_runtimes(2, network, [](runtime::Runtime&, runtime::Dispatcher& world) {
    const std::vector<Descriptor> silent = call_own_ports();
    CHECK_FALSE(silent.empty());
    std::mt19937 dice(world.rank());
    for (int round = 0; round < 20; ++round) {
      std::string text = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
      if (round > 0) std::generate_n(text.begin(), text.size(), std::ref(dice));
      const std::vector<Descriptor> talkers = call_own_ports();
      for (const Descriptor& talker : talkers)
        CHECK(send(talker.number(), text.data(), text.size(), MSG_NOSIGNAL) > 0);
      int value = world.rank() == round % 2 ? round : -1;
      const datav::View view(&value, sizeof value);
      world.run({Op::bcast, false, round % 2, sizeof value, view, view});
      CHECK(value == round);
    }
  });
}

}  // namespace copse::test
