#include "pmpi/buffer_reader.hpp"

#include <array>
#include <utility>

namespace copse::pmpi {
namespace {

void append_block(Layout::Builder& blocks, const Datatype& type, std::size_t count,
                  std::ptrdiff_t offset_bytes) {
  if (type.is_dense()) return blocks.append(Chunk{offset_bytes, count * type.bytes()});
  const auto& [layout, extent_bytes] = type.element;
  blocks.append(Layout::strided({count, extent_bytes}, layout).shifted(offset_bytes));
}

}  // namespace

BufferReader::Blocks::~Blocks() = default;

std::size_t* BufferReader::Blocks::make_starts(std::size_t count) {
  if (count > few_starts.size()) many_starts.resize(count);
  return many_starts.empty() ? few_starts.data() : many_starts.data();
}

// Most blocks are of one dense type and follow each other, and then need no layout. False for any
// others, valid or not.
bool BufferReader::read_adjacent(const Datatypes& types, const Buffer& buffer,
                                 std::span<std::size_t> starts, auto is_used, datav::View& view) {
  const Uneven given = buffer.uneven.value_or(Uneven());
  const Datatype* const type = given.types == nullptr ? types.find_dense(buffer.type) : nullptr;
  if (type == nullptr || is_absent(buffer.data, 0)) return false;
  std::int64_t end = 0;  // of the last block, in elements
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    const std::int64_t count = buffer.uneven ? given.counts[i] : buffer.count;
    const bool follows = given.displacements.is_null() || given.displacements[i] == end;
    if (count < 0 || (count > 0 && !(follows && is_used(i)))) return false;
    end += count;
    starts[i + 1] = end * type->bytes();
  }
  view = {buffer.data, starts.back()};
  return true;
}

bool BufferReader::read_blocks(Datatypes& types, const Buffer& buffer, std::size_t blocks,
                               auto is_used, datav::View& view) {
  const Uneven given = buffer.uneven.value_or(Uneven());
  if (buffer.uneven && blocks > 0 && given.counts.is_null()) return false;
  std::size_t* const starts = uneven_.emplace().make_starts(blocks + 1);
  starts_ = starts;
  starts[0] = 0;
  if (read_adjacent(types, buffer, {starts, blocks + 1}, is_used, view)) return true;
  Layout::Builder joined;
  const Datatype* type = nullptr;
  std::int64_t end = 0;  // of the last block, in elements
  for (std::size_t i = 0; i < blocks; ++i) {
    const std::int64_t count = buffer.uneven ? given.counts[i] : buffer.count;
    const std::int64_t start = given.displacements.is_null() ? end : given.displacements[i];
    end = start + count;
    starts[i + 1] = starts[i];
    if (count == 0 || !is_used(i)) continue;
    if (type == nullptr || given.types != nullptr) {
      type = find(types, given.types != nullptr ? given.types[i] : buffer.type, count);
    }
    if (type == nullptr || count < 0) return false;
    const auto& [layout, extent_bytes] = type->element;
    const std::int64_t offset_bytes = given.types != nullptr ? start : start * extent_bytes;
    if (layout.bytes() > 0 && is_absent(buffer.data, offset_bytes + type->first_data_byte))
      return false;
    append_block(joined, *type, count, offset_bytes);
    starts[i + 1] += count * layout.bytes();
  }
  uneven_->all.layout = std::move(joined).finish();
  view = {buffer.data, uneven_->all, 1};
  return true;
}

datav::View BufferReader::first_bytes(const Buffer& buffer, int blocks, std::size_t bytes) {
  const auto& [layout, extent_bytes] = type_->element;
  const std::size_t whole = bytes / layout.bytes();
  const datav::View rest = datav::View(buffer.data, type_->element, whole + 1)
                               .excerpt(whole * layout.bytes(), bytes % layout.bytes());
  const std::array parts{Layout::strided({whole, extent_bytes}, layout),
                         Layout::indexed(rest.chunks(buffer.data))};
  uneven_.emplace().all = {Layout::concatenated(parts),
                           static_cast<std::ptrdiff_t>(buffer.count * extent_bytes)};
  return {buffer.data, uneven_->all, static_cast<std::size_t>(blocks)};
}

bool BufferReader::read_uneven(Datatypes& types, const Buffer& buffer, int ranks,
                               datav::View& view) {
  return read_blocks(types, buffer, ranks, [](std::size_t) { return true; }, view);
}

bool BufferReader::read_edges(Datatypes& types, const Buffer& buffer,
                              std::span<const Neighbors::Edge> edges, datav::View& view) {
  const auto has_peer = [&](std::size_t i) { return edges[i].peer != Neighbors::nobody; };
  return read_blocks(types, buffer, edges.size(), has_peer, view);
}

}  // namespace copse::pmpi
