#pragma once

#include "copse/schedule.hpp"

namespace copse::coll {

// A call's vector, cut so that `Inner` sends no message longer than a segment.
template <class Inner>
class Slices {
 public:
  explicit Slices(const Call& call) : whole_(call) {
    if constexpr (requires { Inner::segments_in_slice(call); }) {
      whole_.parameters.segment_bytes = call.segment_bytes() * Inner::segments_in_slice(call);
    }
    // Rounds are counted in an int.
    whole_.parameters.segment_bytes =
        std::max(whole_.parameters.segment_bytes, call.bytes / ((1 << 28) / call.ranks + 1));
  }

  int count() const { return whole_.segments(); }

  // One slice, as a call of its own.
  Call operator[](int index) const {
    const Run run = whole_.segment(whole_.result(), index).run;
    Call slice = whole_;
    slice.origin_bytes = run.offset_bytes;
    slice.bytes = run.bytes;
    return slice;
  }

 private:
  Call whole_;
};

// Runs an algorithm for whole vectors on one slice after another, which bounds its memory.
template <class Inner>
class Sliced final : public Schedule {
 public:
  explicit Sliced(const Call& given)
      : Schedule(given),
        slices_(given),
        rounds_each_(Inner(slices_[0]).rounds()),
        scratch_each_bytes_(Inner(slices_[0]).scratch_bytes()) {}

  static Cost cost(const Call& call) {
    const Slices<Inner> slices(call);
    Cost total = Inner::cost(slices[slices.count() - 1]);
    if (slices.count() == 1) return total;
    const Cost full = Inner::cost(slices[0]);
    const int others = slices.count() - 1;
    total.rounds += others * full.rounds;
    total.bytes += others * full.bytes;
    total.path.messages += others * full.path.messages;
    total.path.bytes += others * full.path.bytes;
    total.path_in_node.messages += others * full.path_in_node.messages;
    total.path_in_node.bytes += others * full.path_in_node.bytes;
    total.memory = total.memory + others * full.memory;
    return total;
  }

  int rounds() const override { return slices_.count() * rounds_each_; }

  // Two slices' worth, so that one can fill while the other leaves.
  std::size_t scratch_bytes() const override {
    return std::min(slices_.count(), 2) * scratch_each_bytes_;
  }

  void emit(int round, Steps& steps) const override {
    const int index = round / rounds_each_;
    Call slice = slices_[index];
    slice.scratch_origin_bytes = index % 2 * scratch_each_bytes_;
    Inner(slice).emit(round % rounds_each_, steps);
  }

 private:
  Slices<Inner> slices_;
  int rounds_each_;
  std::size_t scratch_each_bytes_;
};

}  // namespace copse::coll
