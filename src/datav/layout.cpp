#include "datav/layout.hpp"

#include <utility>

#include "base/error.hpp"

namespace copse::datav {

Layout Layout::contiguous(std::size_t bytes) {
  Layout layout;
  layout.bytes_ = bytes;
  return layout;
}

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
  layout.offset_bytes_ += offset_bytes;
  return layout;
}

}  // namespace copse::datav
