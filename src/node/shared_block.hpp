#pragma once

#include <algorithm>
#include <atomic>

#include "node/directory.hpp"

namespace copse::node {

// One of two ranks' hold on a block of the arena. It is freed once both have let go, in any order.
class SharedBlock : Immovable {
 public:
  // Allocates it, with the first `zeroed_bytes` cleared. Throws a resource fault.
  SharedBlock(Directory& directory, std::size_t bytes, std::size_t zeroed_bytes)
      : directory_(directory),
        own_(directory.take(header_bytes + bytes)),
        header_(directory.arena().own(own_.offset_bytes)) {
    std::fill_n(data(), zeroed_bytes, std::byte{});
    holders().store(0, std::memory_order_relaxed);  // the peer learns of the block by a message
  }
  // Joins the one that the rank at `place` has allocated. That rank keeps its hold until it has
  // heard whether this one has joined.
  SharedBlock(Directory& directory, int place, Block theirs)
      : directory_(directory), header_(directory.arena().of(place, theirs.offset_bytes)) {
    holders().fetch_add(1, std::memory_order_relaxed);
  }

  ~SharedBlock() {
    if (own_.bytes > 0) {
      directory_.free_when_released(own_, holders());
    } else {
      holders().fetch_sub(1, std::memory_order_release);
    }
  }

  Block block() const { return own_; }
  std::byte* data() const { return header_ + header_bytes; }

 private:
  static constexpr std::size_t header_bytes = false_sharing_bytes;

  std::atomic<int>& holders() const { return *reinterpret_cast<std::atomic<int>*>(header_); }

  Directory& directory_;
  Block own_;  // empty on the rank that has joined
  std::byte* header_;
};

}  // namespace copse::node
