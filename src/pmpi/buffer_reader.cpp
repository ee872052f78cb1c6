#include "pmpi/buffer_reader.hpp"

namespace copse::pmpi {

std::optional<datav::View> BufferReader::read_uneven(Datatypes& types, const Buffer& buffer,
                                                     int ranks) {
  const Uneven& blocks = *buffer.uneven;
  if (blocks.counts.is_null()) return {};
  std::vector<datav::Layout> layouts(ranks);
  starts_.assign(ranks + 1, 0);
  const Datatype* type = nullptr;
  std::int64_t end = 0;  // of the last block, in elements
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t count = blocks.counts[rank];
    starts_[rank + 1] = starts_[rank];
    if (count == 0) continue;
    if (type == nullptr || blocks.types != nullptr) {
      type = find(types, blocks.types != nullptr ? blocks.types[rank] : buffer.type, count);
    }
    if (type == nullptr || count < 0) return {};
    const auto& [layout, extent_bytes] = type->element;
    const std::int64_t start = blocks.displacements.is_null() ? end : blocks.displacements[rank];
    const std::int64_t offset_bytes = blocks.types != nullptr ? start : start * extent_bytes;
    if (layout.bytes() > 0 && is_absent(buffer.data, offset_bytes + type->first_data_byte))
      return {};
    layouts[rank] = datav::Layout::strided({static_cast<std::size_t>(count), extent_bytes}, layout)
                        .shifted(offset_bytes);
    starts_[rank + 1] += layouts[rank].bytes();
    end = start + count;
  }
  return datav::View(buffer.data,
                     all_blocks_.emplace(datav::Element{datav::Layout::concatenated(layouts)}), 1);
}

}  // namespace copse::pmpi
