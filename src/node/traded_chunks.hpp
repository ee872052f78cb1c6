#pragma once

#include <array>
#include <cstddef>

#include "node/segment.hpp"

namespace copse::node {

// Two ranks that both publish have four chunks each, and trade them after every lap. So each writes
// the lines that it has just read, which gains up to 30% (bench/race, 4 KiB).
class TradedChunks {
 public:
  static constexpr std::size_t chunk_bytes = 64 * kib;
  static constexpr Stamp chunk_count = 4;
  static constexpr std::size_t bytes_each = chunk_count * chunk_bytes;

  void add(int place, std::byte* chunks) {
    chunks_.at(place) = chunks;
    is_complete_ = chunks_[0] != nullptr && chunks_[1] != nullptr;
  }
  bool is_complete() const { return is_complete_; }

  // The chunk was the peer's a lap ago. This rank has read that round, and the peer must be past
  // it.
  static bool is_free(Stamp stamp, std::size_t bytes, Stamp peers_finished) {
    return bytes <= chunk_bytes && peers_finished + chunk_count > stamp;
  }

  std::byte* chunk_of(int place, Stamp stamp) const {
    return chunks_[place ^ (stamp / chunk_count % 2)] + stamp % chunk_count * chunk_bytes;
  }

 private:
  std::array<std::byte*, 2> chunks_{};
  bool is_complete_ = false;
};

}  // namespace copse::node
