#include "pmpi/buffer_reader.hpp"

namespace copse::pmpi {

bool BufferReader::read_uneven(Datatypes& types, const Buffer& buffer, int ranks,
                               datav::View& view) {
  const Uneven& blocks = *buffer.uneven;
  if (blocks.counts.is_null()) return false;
  std::vector<datav::Layout> layouts(ranks);
  uneven_ = std::make_unique<Blocks>();
  std::vector<std::size_t>& starts = uneven_->starts;
  starts.resize(ranks + 1);
  const Datatype* type = nullptr;
  std::int64_t end = 0;  // of the last block, in elements
  for (int rank = 0; rank < ranks; ++rank) {
    const std::int64_t count = blocks.counts[rank];
    starts[rank + 1] = starts[rank];
    if (count == 0) continue;
    if (type == nullptr || blocks.types != nullptr) {
      type = find(types, blocks.types != nullptr ? blocks.types[rank] : buffer.type, count);
    }
    if (type == nullptr || count < 0) return false;
    const auto& [layout, extent_bytes] = type->element;
    const std::int64_t start = blocks.displacements.is_null() ? end : blocks.displacements[rank];
    const std::int64_t offset_bytes = blocks.types != nullptr ? start : start * extent_bytes;
    if (layout.bytes() > 0 && is_absent(buffer.data, offset_bytes + type->first_data_byte))
      return false;
    layouts[rank] = datav::Layout::strided({static_cast<std::size_t>(count), extent_bytes}, layout)
                        .shifted(offset_bytes);
    starts[rank + 1] += layouts[rank].bytes();
    end = start + count;
  }
  uneven_->all.layout = datav::Layout::concatenated(layouts);
  view = {buffer.data, uneven_->all, 1};
  return true;
}

}  // namespace copse::pmpi
