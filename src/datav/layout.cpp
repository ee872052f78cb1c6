#include "copse/layout.hpp"

#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/pool.hpp"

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

Layout::Layout(std::size_t bytes, Node node)
    : bytes_(bytes), node_(make_pooled<Node>(std::move(node))) {}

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
  if (const auto* const repetition = item.as<Repetition>()) {
    // A dimension that carries on where the inner one stops only lengthens it.
    const auto& [inner, inner_item] = *repetition;
    if (dimension.stride_bytes == static_cast<std::ptrdiff_t>(inner.count) * inner.stride_bytes) {
      return strided({dimension.count * inner.count, inner.stride_bytes}, inner_item)
          .shifted(item.offset_bytes_);
    }
  }
  return {bytes, {Repetition{dimension, item}}};
}

Layout Layout::strided(std::span<const Dimension> dimensions, Layout item) {
  for (const Dimension& dimension : dimensions) item = strided(dimension, item);
  return item;
}

Layout Layout::of_chunks(ChunkList chunks) {
  chunks.merge();
  const std::size_t bytes = chunks.bytes();
  if (bytes == 0) return {};
  if (chunks.size() == 1) return contiguous(bytes).shifted(chunks[0].offset_bytes);
  chunks.shrink_to_fit();
  return {bytes, {Indexed{std::move(chunks)}}};
}

Layout Layout::indexed(std::span<const Chunk> chunks) {
  ChunkList list;
  list.reserve(chunks.size());
  for (const Chunk& chunk : chunks) list.append(chunk);
  return of_chunks(std::move(list));
}

Layout Layout::indexed(ChunkList blocks, const Layout& item, std::ptrdiff_t stride_bytes) {
  const std::size_t bytes = blocks.bytes();
  if (bytes == 0) return {};
  if (item.bytes_ == 0) fail(Fault::argument, "a block cannot be made of empty items");
  if (item.is_contiguous() &&
      (std::cmp_equal(stride_bytes, item.bytes_) || blocks.common_bytes() == item.bytes_)) {
    return of_chunks(std::move(blocks)).shifted(item.offset_bytes_);
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    if (blocks[i].bytes % item.bytes_ != 0)
      fail(Fault::argument, "a block of {} bytes cannot be made of items of {}", blocks[i].bytes,
           item.bytes_);
  }
  if (blocks.size() == 1)
    return strided({bytes / item.bytes_, stride_bytes}, item).shifted(blocks[0].offset_bytes);
  blocks.shrink_to_fit();
  return {bytes, {Indexed{std::move(blocks), item, stride_bytes}}};
}

Layout Layout::concatenated(std::span<const Layout> parts) {
  Builder builder;
  for (const Layout& part : parts) builder.append(part);
  return std::move(builder).finish();
}

void Layout::Builder::list(Chunk chunk) {
  chunks_.append(std::exchange(first_, {}));
  chunks_.append(chunk);
}

void Layout::Builder::append(const Layout& part) {
  if (part.is_contiguous()) return append(Chunk{part.offset_bytes_, part.bytes_});
  end_chunks();
  parts_.push_back(part);
}

void Layout::Builder::end_chunks() {
  list({});
  if (chunks_.size() > 0) parts_.push_back(of_chunks(std::exchange(chunks_, {})));
}

Layout Layout::Builder::finish_parts() {
  if (parts_.empty()) return of_chunks(std::move(chunks_));
  end_chunks();
  if (parts_.size() == 1) return parts_.front();
  std::vector<std::size_t> ends;
  ends.reserve(parts_.size());
  std::size_t bytes = 0;
  for (const Layout& part : parts_) {
    if (__builtin_add_overflow(bytes, part.bytes_, &bytes))
      fail(Fault::argument, "a concatenated layout does not fit in 64 bits");
    ends.push_back(bytes);
  }
  return {bytes, {Sequence{std::move(parts_), std::move(ends)}}};
}

std::size_t Layout::part_count() const {
  const auto* const sequence = as<Sequence>();
  return sequence != nullptr ? sequence->parts.size()
                             : std::get<Indexed>(node_->kind).blocks.size();
}

Layout Layout::part(std::size_t i) const {
  if (const auto* const sequence = as<Sequence>()) return sequence->parts[i];
  const auto& indexed = std::get<Indexed>(node_->kind);
  const auto [offset_bytes, bytes] = indexed.blocks[i];
  if (indexed.has_chunks()) return contiguous(bytes).shifted(offset_bytes);
  return strided({bytes / indexed.item.bytes_, indexed.stride_bytes}, indexed.item)
      .shifted(offset_bytes);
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
  if (const auto* const repetition = as<Repetition>()) {
    const auto& [dimension, item] = *repetition;
    const Chunk one = item.hull();
    const Wide reach = Wide{dimension.count - 1} * dimension.stride_bytes;
    first = one.offset_bytes + std::min<Wide>(reach, 0);
    end = Wide{one.offset_bytes} + one.bytes + std::max<Wide>(reach, 0);
  } else if (node_) {
    first = std::numeric_limits<std::ptrdiff_t>::max();
    end = std::numeric_limits<std::ptrdiff_t>::min();
    for (std::size_t i = 0; i < part_count(); ++i) {
      const Chunk one = part(i).hull();
      first = std::min<Wide>(first, one.offset_bytes);
      end = std::max(end, Wide{one.offset_bytes} + one.bytes);
    }
  }
  return between(first + offset_bytes_, end + offset_bytes_);
}

void Layout::encode(std::vector<std::int64_t>& words) const {
  if (const auto* const repetition = as<Repetition>()) {
    const auto& [dimension, item] = *repetition;
    words.insert(words.end(), {repetition_mark, offset_bytes_,
                               static_cast<std::int64_t>(dimension.count), dimension.stride_bytes});
    item.encode(words);
  } else if (node_) {
    words.insert(words.end(), {static_cast<std::int64_t>(part_count()), offset_bytes_});
    for (std::size_t i = 0; i < part_count(); ++i) part(i).encode(words);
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
  Builder builder;
  for (std::int64_t count = 0; count != mark; ++count) builder.append(decode(words, depth + 1));
  return std::move(builder).finish().shifted(offset_bytes);
}

}  // namespace copse
