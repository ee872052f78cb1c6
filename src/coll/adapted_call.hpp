#pragma once

#include "base/immovable.hpp"
#include "base/scratch.hpp"
#include "coll/collective.hpp"
#include "coll/selector.hpp"

namespace copse::coll {

// A call whose buffers are as the chosen algorithm needs them, with the least copying. No other
// rank can tell.
class AdaptedCall : Immovable {
 public:
  // A shorter alltoall in place takes a copy of its input, so that its messages need not wait for
  // each other.
  static constexpr std::size_t least_swapped_bytes = mib;

  static bool is_needed(const Collective& call) {
    return call.has_overlap || call.has_short_input || (call.in_place && !works_in_place(call.op));
  }

  AdaptedCall(const Collective& given, const Choice& choice, int rank) : call_(given) {
    if (is_needed(given)) adapt(choice, rank);
  }

  const Collective& call() const { return call_; }

  // Once call() is complete, copies a result that was set aside to the caller's buffer.
  void deliver() const {
    if (result_place_.bytes() > 0) copy(call_.output, result_place_);
  }

 private:
  void adapt(const Choice& choice, int rank);
  void set_input_aside();
  void set_output_aside();

  Collective call_;
  Scratch room_;
  datav::View result_place_;  // empty unless the output has been set aside
};

}  // namespace copse::coll
