#pragma once

#include <algorithm>
#include <array>

#include "base/scratch.hpp"
#include "datav/reduction.hpp"
#include "datav/view.hpp"
#include "trees/ordered.hpp"

namespace copse::coll {

// Folds the operands of several ranks with the canonical brackets. `find` is given a number below
// `count`, and returns where that operand lies, packed. It is not asked for this rank's own.
template <class Find>
class CanonicalFold {
 public:
  // `own` is this rank's number, or any other that is not below the count.
  CanonicalFold(const datav::Reduction& reduction, bool is_scan, int count, int own, Find find)
      : reduction_(reduction),
        widening_(count > 2 ? reduction.widening : nullptr),
        is_scan_(is_scan),
        count_(count),
        own_(own),
        find_(find) {}

  // `result` may be `own_operand`.
  [[gnu::noinline]] void run(const datav::View& own_operand, const datav::View& result) {
    if (count_ == 2 && reduction_.view_kernel != nullptr) {
      const auto operand = [&](int i) {
        return i == own_ ? own_operand : datav::View(find_(i), result.bytes());
      };
      return reduction_.view_kernel(operand(0), operand(1), result, reduction_.context);
    }
    // Strip by strip, so that partial results stay in the nearest cache.
    const std::size_t buffers = log_up(count_) + (widening_ != nullptr ? 3 : 2);
    const std::size_t element_bytes = reduction_.element_bytes;
    const std::size_t strip_bytes =
        std::min(result.bytes(), std::max(most_strip_bytes / element_bytes, 1UL) * element_bytes);
    stride_bytes_ = divide_up(strip_bytes, cache_line_bytes) * cache_line_bytes;
    if (widening_ != nullptr) stride_bytes_ *= datav::Widening::factor;
    alignas(cache_line_bytes) std::array<std::byte, kib> short_room;  // NOLINT(*-member-init)
    Scratch long_room;
    room_ = buffers * stride_bytes_ <= short_room.size()
                ? short_room.data()
                : long_room.reserve(buffers * stride_bytes_);
    for (offset_bytes_ = 0; offset_bytes_ < result.bytes(); offset_bytes_ += strip_bytes) {
      bytes_ = std::min(strip_bytes, result.bytes() - offset_bytes_);
      run_strip(own_operand.excerpt(offset_bytes_, bytes_), result.excerpt(offset_bytes_, bytes_));
    }
  }

 private:
  static constexpr std::size_t most_strip_bytes = 4 * kib;

  std::byte* spare(int number) const { return room_ + number * stride_bytes_; }

  void run_strip(const datav::View& own, const datav::View& result) {
    own_data_ = own.is_contiguous() ? own.data() : spare(0);
    if (own_ < count_ && !own.is_contiguous()) own.pack(spare(0));
    std::byte* const out = result.is_contiguous() ? result.data() : spare(1);
    const std::byte* const total =
        widening_ != nullptr ? narrowed_total(out) : value_of({0, count_}, out, 1);
    if (!result.is_contiguous() || total != result.data()) result.unpack(total);
  }

  const std::byte* operand(int i) { return i == own_ ? own_data_ : find_(i) + offset_bytes_; }
  auto split(trees::RankRange group) const {
    return is_scan_ ? group.split_for_scan() : group.halves();
  }

  // `out` is written only by the last operation. Partial results use the spares from `first` on.
  const std::byte* value_of(trees::RankRange group, std::byte* out, int first) {
    if (group.size == 1) return operand(group.first);
    const auto [lower, higher] = split(group);
    const std::byte* const left = value_of(lower, spare(first), first);
    const std::byte* const right = value_of(higher, spare(first + 1), first + 1);
    reduction_.fold(left, right, out, bytes_);
    return out;
  }

  const std::byte* narrowed_total(std::byte* out) {
    accumulate({0, count_}, 2);
    widening_->narrow(spare(2), out, bytes_ / reduction_.element_bytes);
    return out;
  }

  // Leaves the group's value, in floats, in the spare `first`. It also uses those that follow.
  void accumulate(trees::RankRange group, int first) {
    if (group.size == 1)
      return widening_->widen(operand(group.first), spare(first),
                              bytes_ / reduction_.element_bytes);
    const auto [lower, higher] = split(group);
    accumulate(lower, first);
    accumulate(higher, first + 1);
    widening_->fold(spare(first), spare(first + 1), spare(first), datav::Widening::factor * bytes_,
                    nullptr);
  }

  const datav::Reduction& reduction_;
  const datav::Widening* widening_;  // null if each operation rounds
  bool is_scan_;
  int count_;
  int own_;
  Find find_;
  std::byte* room_ = nullptr;
  std::size_t stride_bytes_ = 0;
  const std::byte* own_data_ = nullptr;
  std::size_t offset_bytes_ = 0;  // of the strip
  std::size_t bytes_ = 0;
};

// As CanonicalFold, but two contiguous operands need none of that.
void fold_canonically(const datav::Reduction& reduction, bool is_scan, int count, int own,
                      const datav::View& own_operand, const datav::View& result, auto find) {
  if (count == 2 && own_operand.is_contiguous() && result.is_contiguous()) {
    return reduction.fold(own == 0 ? own_operand.data() : find(0),
                          own == 1 ? own_operand.data() : find(1), result.data(), result.bytes());
  }
  CanonicalFold(reduction, is_scan, count, own, find)
      .run(datav::View(own_operand), datav::View(result));
}

}  // namespace copse::coll
