#include "copse/layout.hpp"

#include <limits>
#include <utility>

#include "base/error.hpp"

namespace copse {
namespace {

// The first word of a layout. A sequence has its number of parts there.
constexpr std::int64_t contiguous_mark = 0;
constexpr std::int64_t repetition_mark = -1;
constexpr int deepest_decoded = 64;

// Offsets that cannot overflow.
__extension__ using Wide = __int128;

Chunk between(Wide first, Wide end) {
  using Limits = std::numeric_limits<std::ptrdiff_t>;
  if (first < Limits::min() || end > Limits::max())
    fail(Fault::argument, "a layout reaches beyond 64-bit offsets");
  return {static_cast<std::ptrdiff_t>(first), static_cast<std::size_t>(end - first)};
}

}  // namespace

Layout Layout::strided(Dimension dimension, const Layout& item) {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(dimension.count, item.bytes_, &bytes)) {
    fail(Fault::argument, "a layout of {} items of {} bytes does not fit in 64 bits",
         dimension.count, item.bytes_);
  }
  if (bytes == 0) return {};
  if (dimension.count == 1) return item;
  if (item.is_contiguous() && std::cmp_equal(dimension.stride_bytes, item.bytes_)) {
    return contiguous(bytes).shifted(item.offset_bytes_);
  }
  if (item.repetition_) {
    // A dimension that carries on where the inner one stops only lengthens it.
    const auto& [inner, inner_item] = *item.repetition_;
    if (dimension.stride_bytes == static_cast<std::ptrdiff_t>(inner.count) * inner.stride_bytes) {
      return strided({dimension.count * inner.count, inner.stride_bytes}, inner_item)
          .shifted(item.offset_bytes_);
    }
  }
  Layout layout = contiguous(bytes);
  layout.repetition_ = std::make_shared<const Repetition>(Repetition{dimension, item});
  return layout;
}

Layout Layout::strided(std::span<const Dimension> dimensions, Layout item) {
  for (const Dimension& dimension : dimensions) item = strided(dimension, item);
  return item;
}

Layout Layout::indexed(std::span<const Chunk> chunks) {
  std::vector<Layout> parts;
  parts.reserve(chunks.size());
  for (const Chunk& chunk : chunks) {
    parts.push_back(contiguous(chunk.bytes).shifted(chunk.offset_bytes));
  }
  return concatenated(parts);
}

Layout Layout::concatenated(std::span<const Layout> parts) {
  Sequence sequence;
  std::size_t bytes = 0;
  for (const Layout& part : parts) {
    if (part.bytes_ == 0) continue;
    if (__builtin_add_overflow(bytes, part.bytes_, &bytes)) {
      fail(Fault::argument, "a concatenated layout does not fit in 64 bits");
    }
    Layout* const last = sequence.parts.empty() ? nullptr : &sequence.parts.back();
    if (last != nullptr && last->is_contiguous() && part.is_contiguous() &&
        std::cmp_equal(part.offset_bytes_ - last->offset_bytes_, last->bytes_)) {
      last->bytes_ += part.bytes_;
      sequence.ends.back() = bytes;
    } else {
      sequence.parts.push_back(part);
      sequence.ends.push_back(bytes);
    }
  }
  if (sequence.parts.size() <= 1) return bytes == 0 ? Layout() : sequence.parts.front();
  Layout layout = contiguous(bytes);
  layout.sequence_ = std::make_shared<const Sequence>(std::move(sequence));
  return layout;
}

Layout Layout::shifted(std::ptrdiff_t offset_bytes) const {
  Layout layout = *this;
  if (__builtin_add_overflow(offset_bytes_, offset_bytes, &layout.offset_bytes_))
    fail(Fault::argument, "a layout reaches beyond 64-bit offsets");
  return layout;
}

Chunk Layout::hull() const {
  Wide first = 0;
  Wide end = bytes_;
  if (repetition_) {
    const auto& [dimension, item] = *repetition_;
    const Chunk one = item.hull();
    const Wide reach = Wide{dimension.count - 1} * dimension.stride_bytes;
    first = one.offset_bytes + std::min<Wide>(reach, 0);
    end = Wide{one.offset_bytes} + one.bytes + std::max<Wide>(reach, 0);
  } else if (sequence_) {
    first = std::numeric_limits<std::ptrdiff_t>::max();
    end = std::numeric_limits<std::ptrdiff_t>::min();
    for (const Layout& part : sequence_->parts) {
      const Chunk one = part.hull();
      first = std::min<Wide>(first, one.offset_bytes);
      end = std::max(end, Wide{one.offset_bytes} + one.bytes);
    }
  }
  return between(first + offset_bytes_, end + offset_bytes_);
}

void Layout::encode(std::vector<std::int64_t>& words) const {
  if (repetition_) {
    const auto& [dimension, item] = *repetition_;
    words.insert(words.end(), {repetition_mark, offset_bytes_,
                               static_cast<std::int64_t>(dimension.count), dimension.stride_bytes});
    item.encode(words);
  } else if (sequence_) {
    words.insert(words.end(), {std::ssize(sequence_->parts), offset_bytes_});
    for (const Layout& part : sequence_->parts) part.encode(words);
  } else {
    words.insert(words.end(), {contiguous_mark, offset_bytes_, static_cast<std::int64_t>(bytes_)});
  }
}

Layout Layout::decode(std::span<const std::int64_t>& words) { return decode(words, 1); }

Layout Layout::decode(std::span<const std::int64_t>& words, int depth) {
  const auto next = [&] {
    if (words.empty()) fail(Fault::argument, "an encoded layout ends too soon");
    return std::exchange(words, words.subspan(1)).front();
  };
  if (depth > deepest_decoded)
    fail(Fault::argument, "a remote layout may be nested at most {} deep", deepest_decoded);
  const std::int64_t mark = next();
  const std::int64_t offset_bytes = next();
  if (mark == contiguous_mark) return contiguous(next()).shifted(offset_bytes);
  if (mark == repetition_mark) {
    const Dimension dimension{static_cast<std::size_t>(next()), next()};
    return strided(dimension, decode(words, depth + 1)).shifted(offset_bytes);
  }
  std::vector<Layout> parts;
  while (std::ssize(parts) != mark) parts.push_back(decode(words, depth + 1));
  return concatenated(parts).shifted(offset_bytes);
}

}  // namespace copse
