#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "copse/chunk_list.hpp"

namespace copse {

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

// The unit in which irregular layouts are walked: some chunks of a list, perhaps repeated.
struct ListedChunks {
  std::ptrdiff_t offset_bytes;  // from which theirs count
  const ChunkList& list;
  std::size_t first;
  std::size_t end;
  Dimension repeat{1, 0};
};

// Where a sequence of bytes lies in memory, relative to some address. That sequence is the
// layout's packed form. Layouts are immutable and cheap to copy. Adjacent bytes make a contiguous
// layout, and a regular layout takes constant space however long it is.
class Layout {
 public:
  class Builder;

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
  // Each block repeats `item` at this stride, a whole number of times, to the block's packed
  // length.
  static Layout indexed(ChunkList blocks, const Layout& item, std::ptrdiff_t stride_bytes);
  static Layout concatenated(std::span<const Layout> parts);

  Layout shifted(std::ptrdiff_t offset_bytes) const;

  std::size_t bytes() const { return bytes_; }
  bool is_contiguous() const { return !node_; }
  // Where a contiguous layout starts.
  std::ptrdiff_t offset_bytes() const { return offset_bytes_; }

  // The shortest chunk that holds all its bytes. Throws if that does not fit in 64 bits.
  Chunk hull() const;

  // For another process. decode() consumes what encode() has appended, and throws on anything else.
  void encode(std::vector<std::int64_t>& words) const;
  static Layout decode(std::span<const std::int64_t>& words);

  // Visits, in order, each Stripe and ListedChunks of the packed bytes from `first` up to `last`.
  template <class Visit>
  void walk(std::ptrdiff_t origin, std::size_t first, std::size_t last, Visit& visit) const;

  // The same for this layout repeated without end.
  template <class Visit>
  void walk_repeated(std::ptrdiff_t origin, std::ptrdiff_t stride_bytes, std::size_t first,
                     std::size_t last, Visit& visit) const;

 private:
  struct Repetition;
  struct Sequence;
  struct Indexed;
  struct Node;

  Layout(std::size_t bytes, Node node);
  static Layout of_chunks(ChunkList chunks);
  static Layout decode(std::span<const std::int64_t>& words, int depth);

  // Null unless the layout is of that kind.
  template <class Kind>
  const Kind* as() const;
  // Of a sequence or an indexed layout, and without this layout's offset.
  std::size_t part_count() const;
  Layout part(std::size_t i) const;

  std::ptrdiff_t offset_bytes_ = 0;
  std::size_t bytes_ = 0;
  std::shared_ptr<const Node> node_;  // if set, it holds at least two items that are not empty
};

// Concatenates layouts as they come. It allocates nothing for parts that make one chunk.
class Layout::Builder {
 public:
  void append(Chunk chunk) {
    if (chunk.bytes == 0) return;
    if (chunks_.size() == 0 && first_.bytes == 0) {
      first_ = chunk;
    } else if (chunks_.size() == 0 && first_.is_followed_by(chunk) &&
               first_.bytes + chunk.bytes > chunk.bytes) {
      first_.bytes += chunk.bytes;
    } else {
      list(chunk);
    }
  }
  void append(const Layout& part);

  Layout finish() && {
    if (chunks_.size() > 0 || !parts_.empty()) return finish_parts();
    Layout layout = contiguous(first_.bytes);
    layout.offset_bytes_ = first_.offset_bytes;
    return layout;
  }

 private:
  void list(Chunk chunk);
  void end_chunks();
  Layout finish_parts();

  std::vector<Layout> parts_;
  // The contiguous parts since the last of `parts_` are in one of these two.
  Chunk first_{};
  ChunkList chunks_;
};

struct Layout::Repetition {
  Dimension dimension;
  Layout item;
};

struct Layout::Sequence {
  std::vector<Layout> parts;
  std::vector<std::size_t> ends;  // of each part, in the packed form
};

struct Layout::Indexed {
  ChunkList blocks;
  Layout item;  // empty if each block is one chunk
  std::ptrdiff_t stride_bytes = 0;

  bool has_chunks() const { return item.bytes_ == 0; }

  template <class Visit>
  void walk(std::ptrdiff_t origin, std::size_t first, std::size_t last, Visit& visit) const;
};

struct Layout::Node {
  std::variant<Repetition, Sequence, Indexed> kind;
};

template <class Kind>
const Kind* Layout::as() const {
  return node_ ? std::get_if<Kind>(&node_->kind) : nullptr;
}

template <class Visit>
void Layout::Indexed::walk(std::ptrdiff_t origin, std::size_t first, std::size_t last,
                           Visit& visit) const {
  const std::size_t whole_end = has_chunks() ? blocks.index_at(last) : 0;
  for (std::size_t i = blocks.index_at(first); first < last; first = blocks.start_of(i)) {
    const std::size_t skip = first - blocks.start_of(i);
    if (skip == 0 && i < whole_end) {
      visit(ListedChunks{origin, blocks, i, whole_end});
      i = whole_end;
      continue;
    }
    const Chunk block = blocks[i++];
    const std::size_t bytes = std::min(block.bytes - skip, last - first);
    if (has_chunks()) {
      visit(Stripe{origin + block.offset_bytes + static_cast<std::ptrdiff_t>(skip), bytes});
    } else {
      item.walk_repeated(origin + block.offset_bytes, stride_bytes, skip, skip + bytes, visit);
    }
  }
}

template <class Visit>
void Layout::walk(std::ptrdiff_t origin, std::size_t first, std::size_t last, Visit& visit) const {
  origin += offset_bytes_;
  if (const auto* const repetition = as<Repetition>()) {
    repetition->item.walk_repeated(origin, repetition->dimension.stride_bytes, first, last, visit);
  } else if (const auto* const indexed = as<Indexed>()) {
    indexed->walk(origin, first, last, visit);
  } else if (const auto* const sequence = as<Sequence>()) {
    const auto& [parts, ends] = *sequence;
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
  const auto* const indexed = as<Indexed>();
  const bool is_flat = is_contiguous() || (indexed != nullptr && indexed->has_chunks());
  origin += static_cast<std::ptrdiff_t>(first / bytes_) * stride_bytes;
  std::size_t skip = first % bytes_;
  for (std::size_t left = last - first; left > 0; skip = 0) {
    if (skip == 0 && left >= bytes_ && is_flat) {
      const Dimension repeat{left / bytes_, stride_bytes};
      if (indexed != nullptr) {
        const ChunkList& chunks = indexed->blocks;
        visit(ListedChunks{origin + offset_bytes_, chunks, 0, chunks.size(), repeat});
      } else {
        visit(Stripe{origin + offset_bytes_, bytes_, repeat});
      }
      origin += static_cast<std::ptrdiff_t>(repeat.count) * stride_bytes;
      left -= repeat.count * bytes_;
    } else {
      const std::size_t taken = std::min(left, bytes_ - skip);
      walk(origin, skip, skip + taken, visit);
      origin += stride_bytes;
      left -= taken;
    }
  }
}

}  // namespace copse
