#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace copse {

struct Chunk {
  std::ptrdiff_t offset_bytes;
  std::size_t bytes;

  bool operator==(const Chunk&) const = default;
};

struct Dimension {
  std::size_t count;
  std::ptrdiff_t stride_bytes;
};

// Equal chunks at equal distances: the unit in which layouts are walked, so that packing a
// regular layout is one tight loop.
struct Stripe {
  std::ptrdiff_t offset_bytes;
  std::size_t chunk_bytes;
  Dimension repeat{1, 0};
};

// Where a sequence of bytes lies in memory, relative to some address. That sequence is the
// layout's packed form. Layouts are immutable and cheap to copy. Constructors merge what is
// adjacent, and a regular layout takes constant space however long it is.
class Layout {
 public:
  Layout() = default;
  static Layout contiguous(std::size_t bytes) {
    Layout layout;
    layout.bytes_ = bytes;
    return layout;
  }
  static Layout strided(Dimension dimension, const Layout& item);
  // The first dimension varies fastest.
  static Layout strided(std::span<const Dimension> dimensions, Layout item);
  static Layout indexed(std::span<const Chunk> chunks);
  static Layout concatenated(std::span<const Layout> parts);

  Layout shifted(std::ptrdiff_t offset_bytes) const;

  std::size_t bytes() const { return bytes_; }
  bool is_contiguous() const { return !repetition_ && !sequence_; }
  // Where a contiguous layout starts.
  std::ptrdiff_t offset_bytes() const { return offset_bytes_; }

  // The shortest chunk that holds all its bytes. Throws if that does not fit in 64 bits.
  Chunk hull() const;

  // For another process. decode() consumes what encode() has appended, and throws on anything else.
  void encode(std::vector<std::int64_t>& words) const;
  static Layout decode(std::span<const std::int64_t>& words);

  // Visits, in order, the stripes that hold the packed bytes from `first` up to `last`.
  template <class Visit>
  void walk(std::ptrdiff_t origin, std::size_t first, std::size_t last, Visit& visit) const;

  // The same for this layout repeated without end.
  template <class Visit>
  void walk_repeated(std::ptrdiff_t origin, std::ptrdiff_t stride_bytes, std::size_t first,
                     std::size_t last, Visit& visit) const;

 private:
  struct Repetition;
  struct Sequence;

  static Layout decode(std::span<const std::int64_t>& words, int depth);

  std::ptrdiff_t offset_bytes_ = 0;
  std::size_t bytes_ = 0;
  // At most one is set, and then holds at least two non-empty items.
  std::shared_ptr<const Repetition> repetition_;
  std::shared_ptr<const Sequence> sequence_;
};

struct Layout::Repetition {
  Dimension dimension;
  Layout item;
};

struct Layout::Sequence {
  std::vector<Layout> parts;
  std::vector<std::size_t> ends;  // of each part, in the packed form
};

template <class Visit>
void Layout::walk(std::ptrdiff_t origin, std::size_t first, std::size_t last, Visit& visit) const {
  origin += offset_bytes_;
  if (repetition_) {
    repetition_->item.walk_repeated(origin, repetition_->dimension.stride_bytes, first, last,
                                    visit);
  } else if (sequence_) {
    const auto& [parts, ends] = *sequence_;
    for (std::size_t i = std::ranges::upper_bound(ends, first) - ends.begin(); first < last; ++i) {
      const std::size_t start = ends[i] - parts[i].bytes_;
      parts[i].walk(origin, first - start, std::min(last, ends[i]) - start, visit);
      first = ends[i];
    }
  } else if (first < last) {
    visit(Stripe{origin + static_cast<std::ptrdiff_t>(first), last - first});
  }
}

template <class Visit>
void Layout::walk_repeated(std::ptrdiff_t origin, std::ptrdiff_t stride_bytes, std::size_t first,
                           std::size_t last, Visit& visit) const {
  if (first >= last) return;
  origin += static_cast<std::ptrdiff_t>(first / bytes_) * stride_bytes;
  std::size_t skip = first % bytes_;
  for (std::size_t left = last - first; left > 0; skip = 0) {
    if (skip == 0 && left >= bytes_ && is_contiguous()) {
      const std::size_t count = left / bytes_;
      visit(Stripe{origin + offset_bytes_, bytes_, {count, stride_bytes}});
      origin += static_cast<std::ptrdiff_t>(count) * stride_bytes;
      left -= count * bytes_;
    } else {
      const std::size_t taken = std::min(left, bytes_ - skip);
      walk(origin, skip, skip + taken, visit);
      origin += stride_bytes;
      left -= taken;
    }
  }
}

}  // namespace copse
