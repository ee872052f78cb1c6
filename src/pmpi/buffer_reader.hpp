#pragma once

#include <optional>
#include <vector>

#include "pmpi/arguments.hpp"
#include "pmpi/datatypes.hpp"

namespace copse::pmpi {

// Turns one of a call's buffers into a view, and owns what that points to. Each function gives
// nothing for a buffer that the MPI would refuse.
class BufferReader : Pinned {
 public:
  // `blocks` times the buffer's count.
  std::optional<datav::View> read(Datatypes& types, const Buffer& buffer, int blocks = 1) {
    type_ = find(types, buffer.type, buffer.count);
    if (type_ == nullptr) return {};
    if (buffer.count == 0 || type_->bytes() == 0) return datav::View();
    std::size_t bytes = 0;
    if (is_absent(buffer.data, type_->first_data_byte) ||
        __builtin_mul_overflow(buffer.count, type_->bytes(), &bytes) ||
        __builtin_mul_overflow(bytes, blocks, &bytes)) {
      return {};
    }
    return datav::View(buffer.data, type_->element,
                       static_cast<std::size_t>(buffer.count) * blocks);
  }

  // One block for each rank, in the order of the ranks wherever they lie.
  std::optional<datav::View> read_uneven(Datatypes& types, const Buffer& buffer, int ranks);

  // Of what was read. After read(), and after read_uneven(), respectively.
  const Datatype& type() const { return *type_; }
  const std::size_t* starts() const { return starts_.data(); }

 private:
  // MPICH does not look at the type of no elements, and so would run such a call on one rank.
  const Datatype* find(Datatypes& types, MPI_Datatype handle, MPI_Count count) {
    return count < 0 ? nullptr : types.find(count == 0 ? MPI_BYTE : handle, keeper_);
  }

  static bool is_absent(const void* data, std::ptrdiff_t first_data_byte) {
    return data == MPI_IN_PLACE || (data == nullptr && first_data_byte == 0);
  }

  const Datatype* type_ = nullptr;
  Datatypes::Reference keeper_;
  std::optional<datav::Element> all_blocks_;
  std::vector<std::size_t> starts_;
};

}  // namespace copse::pmpi
