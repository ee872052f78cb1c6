#pragma once

#include <cstdint>

#include "base/immovable.hpp"
#include "base/pool.hpp"
#include "base/waiting.hpp"

namespace copse::coll {

// What a sender that may run ahead of its receivers has left to do. See leniency.hpp.
struct Remaining {
  bool uses_operands = false;     // it may still receive into the output, or apply the operator
  bool needs_program = false;     // only a thread of the program's could start one of its messages
  std::size_t scratch_bytes = 0;  // that it holds, as a relay does for other ranks' blocks
};

// What a collective waits for, and so must poll: only flags in shared memory, or also messages
// within its node, or also the network.
enum class Awaited : std::uint8_t { memory, node, network };

// The state of a collective that is under way, whichever algorithm runs it. Any thread may advance
// it, but only one at a time.
// NOLINTNEXTLINE(misc-multiple-inheritance): neither base has any state
class Work : public Pooled, Immovable {
 public:
  virtual ~Work() = default;

  // Does all that needs no waiting. If it throws, the work is over.
  virtual Progress advance() = 0;
  // The doorbell that is rung when the work may be able to move.
  virtual Doorbell& doorbell() const = 0;

  // False if the work cannot move until one of its transfers completes, which its route's listener
  // is told.
  virtual bool needs_polling() const { return true; }
  virtual Awaited awaited() const { return Awaited::memory; }
  // True while only the thread that has started the work may advance it. That thread waits so long.
  virtual bool holds_starter() const { return false; }
  // Asked when advance() has made no progress. True if its call is to count as complete, while the
  // work goes on in the background.
  virtual bool releases_caller() { return false; }
  virtual Remaining remaining() const { return {}; }
};

}  // namespace copse::coll
