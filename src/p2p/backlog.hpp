#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <vector>

#include "p2p/packet.hpp"

namespace copse::p2p {

// The packets for one peer that wait for its link, in the order in which they are to leave.
class Backlog {
 public:
  explicit Backlog(std::pmr::memory_resource* memory) : packets_(memory) {}

  std::span<const Outgoing> packets() const { return std::span(packets_).subspan(gone_); }

  // The new packet overtakes those at the end of the queue that have lower priorities and other
  // tags. The cost is linear in their number.
  void add(const Outgoing& packet) {
    const auto holds_it_up = [&](const Outgoing& other) {
      return other.header.priority >= packet.header.priority ||
             other.header.tag() == packet.header.tag();
    };
    const auto oldest = packets_.rend() - static_cast<std::ptrdiff_t>(gone_);
    packets_.insert(std::find_if(packets_.rbegin(), oldest, holds_it_up).base(), packet);
  }

  void remove_first(std::size_t count) {
    gone_ += count;
    if (2 * gone_ < packets_.size()) return;
    packets_.erase(packets_.begin(), packets_.begin() + static_cast<std::ptrdiff_t>(gone_));
    gone_ = 0;
  }

 private:
  std::pmr::vector<Outgoing> packets_;
  std::size_t gone_ = 0;  // packets at the front of `packets_` that have already left
};

}  // namespace copse::p2p
