// For tests of a driver with no endpoint on top.
#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "p2p/driver.hpp"
#include "p2p/network.hpp"
#include "p2p/ofi/port.hpp"
#include "p2p/ofi/providers.hpp"
#include "support/ranks.hpp"

namespace copse::test {

struct LabelCollector final : p2p::Driver::Listener {
  std::vector<std::uint64_t> labels;

  bool on_frame(std::span<const std::byte> frame) override {
    p2p::Header header;
    std::memcpy(&header, frame.data(), sizeof header);
    labels.push_back(header.label);
    return true;
  }
  void on_packet_sent(p2p::Transfer& /*owner*/) override {}
  void on_piece_sent(const p2p::Piece& /*piece*/) override {}
  void on_piece_received(const p2p::Piece& /*piece*/) override {}
};

// A port of the provider under test, on loopback if the provider has that.
inline p2p::ofi::Port local_port(int ranks = 1) {
  const Settings settings = Settings::load(with_provider(network));
  auto usable =
      p2p::ofi::find_interfaces(p2p::survey_network(settings).providers.at(0).name, settings);
  std::ranges::stable_partition(usable, [](const auto& one) { return one.interface.is_loopback; });
  return {std::move(usable.at(0).info), false, ranks};
}

}  // namespace copse::test
