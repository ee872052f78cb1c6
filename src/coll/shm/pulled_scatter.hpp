#pragma once

#include <unistd.h>

#include <cstring>

#include "base/foreign_memory.hpp"
#include "coll/shm/fan_out.hpp"

namespace copse::coll::shm {

// A long scatter in which all ranks copy at once, straight from the root's memory. In a first round
// the root says where that is, and each other rank whether it has got its block. Those that have
// not, for gaps in a buffer or by the kernel's refusal, then get it from a FanOut.
class PulledScatter : public FanOut {
 public:
  // The kernel copies several times slower than the root would, and a root whose blocks all fit
  // its chunks waits for nobody (bench/race).
  static bool pays_off(const Channel& channel, Op op, std::size_t bytes) {
    return op == Op::scatter && channel.ranks() > 4 && bytes >= 32 * kib &&
           (channel.ranks() - 1) * bytes > sizeof(SharedSegment::chunks);
  }

  PulledScatter(Channel& channel, const Collective& call)
      : FanOut(channel, call, sizeof(Address)) {}

  Progress advance() {
    if (uses_fan_out_) return FanOut::advance();
    if (!has_turn() || (rank() != call().root && !read_root_length())) return Progress::none;
    uses_fan_out_ = !pays_off(channel(), Op::scatter, block_bytes());  // the root sends less
    if (uses_fan_out_) return Progress::some;
    if (!(rank() == call().root ? await_answers() : pull())) return Progress::none;
    finish(1);
    follow_with(stream_bytes(channel(), Op::scatter, block_bytes()), SharedSegment::chunk_bytes, 1);
    uses_fan_out_ = lacks_block_;
    if (uses_fan_out_) return Progress::some;
    finish(count());
    return Progress::done;
  }

 private:
  struct Address {
    std::int64_t process = 0;
    const std::byte* blocks = nullptr;  // null if they have gaps
    const Address* original = nullptr;

    bool operator==(const Address&) const = default;
  };

  bool await_answers() {
    if (answers_ == 0) {
      address_ = {getpid(), call().input.is_contiguous() ? call().input.data() : nullptr,
                  &address_};
      if (!try_publish(0, {&address_, sizeof address_}, call().bytes)) return false;
      if (!call().in_place) copy(call().input_block(rank()), call().output);
      answers_ = 1;
    }
    for (; answers_ < ranks(); ++answers_) {
      const std::byte* const answer = peek(ahead(answers_), 0);
      if (answer == nullptr) return false;
      lacks_block_ |= *answer != std::byte{0};
    }
    return true;
  }

  bool pull() {
    if (reserve(0) == nullptr) return false;
    Address address;
    std::memcpy(&address, place(call().root, 0), sizeof address);
    lacks_block_ = !try_read(address);
    return try_publish(0, {&lacks_block_, sizeof lacks_block_});
  }

  // Seen from another PID namespace, the number may be that of a process without the original.
  bool try_read(const Address& address) const {
    const auto process = static_cast<pid_t>(address.process);
    Address original;
    return address.blocks != nullptr && call().output.is_contiguous() &&
           read_foreign(process, address.original, &original, sizeof original) &&
           original == address &&
           read_foreign(process, address.blocks + rank() * block_bytes(), call().output.data(),
                        block_bytes());
  }

  Address address_;           // on the root
  int answers_ = 0;           // ranks, from the root on
  bool lacks_block_ = false;  // on the root: whether any rank does
  bool uses_fan_out_ = false;
};

}  // namespace copse::coll::shm
