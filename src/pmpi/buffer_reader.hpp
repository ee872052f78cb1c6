#pragma once

#include <array>
#include <optional>
#include <span>

#include "base/pool.hpp"
#include "copse/neighbors.hpp"
#include "pmpi/arguments.hpp"
#include "pmpi/datatypes.hpp"

namespace copse::pmpi {

// Turns one of a call's buffers into a view, and owns what that points to. Each function is
// false for a buffer that the MPI would refuse.
class BufferReader : Immovable {
 public:
  explicit BufferReader(bool takes_uncommitted = false) : takes_uncommitted_(takes_uncommitted) {}
  [[gnu::always_inline]] ~BufferReader() = default;

  // `blocks` times the buffer's count. `view` is empty on entry.
  [[gnu::always_inline]] bool read(Datatypes& types, const Buffer& buffer, int blocks,
                                   datav::View& view) {
    type_ = find(types, buffer.type, buffer.count);
    if (type_ == nullptr) return false;
    if (buffer.count == 0 || type_->bytes() == 0) return true;
    std::size_t bytes = 0;
    if (is_absent(buffer.data, type_->first_data_byte) ||
        __builtin_mul_overflow(buffer.count, type_->bytes(), &bytes) ||
        __builtin_mul_overflow(bytes, blocks, &bytes)) {
      return false;
    }
    view = {buffer.data, type_->element, static_cast<std::size_t>(buffer.count) * blocks};
    return true;
  }

  // After read(): the same blocks, each cut to a length that may end inside an element.
  datav::View first_bytes(const Buffer& buffer, int blocks, std::size_t bytes);

  // One block for each rank, in the order of the ranks wherever they lie.
  bool read_uneven(Datatypes& types, const Buffer& buffer, int ranks, datav::View& view);

  // One for each edge, which is empty if that leads nowhere. The buffer may be even or uneven.
  bool read_edges(Datatypes& types, const Buffer& buffer, std::span<const Neighbors::Edge> edges,
                  datav::View& view);

  // Of what was read. After read(), and after the other two, respectively.
  const Datatype& type() const { return *type_; }
  const std::size_t* starts() const { return starts_; }

 private:
  struct Blocks {
    Blocks() {}  // NOLINT(*-equals-default,*-member-init): it would clear the starts
    ~Blocks();   // out of line, so that a reader's own is short
    std::size_t* make_starts(std::size_t count);

    datav::Element all;
    std::array<std::size_t, 28> few_starts;  // enough for all neighbours in three dimensions
    PooledVector<std::size_t> many_starts;
  };

  bool read_blocks(Datatypes& types, const Buffer& buffer, std::size_t blocks, auto is_used,
                   datav::View& view);
  static bool read_adjacent(const Datatypes& types, const Buffer& buffer,
                            std::span<std::size_t> starts, auto is_used, datav::View& view);

  // MPICH does not look at the type of no elements, and so would run such a call on one rank.
  const Datatype* find(Datatypes& types, MPI_Datatype handle, MPI_Count count) {
    return count < 0
               ? nullptr
               : types.find(count == 0 ? MPI_BYTE : handle, count, keeper_, takes_uncommitted_);
  }

  static bool is_absent(const void* data, std::ptrdiff_t first_data_byte) {
    return data == MPI_IN_PLACE || (data == nullptr && first_data_byte == 0);
  }

  bool takes_uncommitted_;
  const Datatype* type_ = nullptr;
  Datatypes::Reference keeper_;
  std::optional<Blocks> uneven_;
  const std::size_t* starts_ = nullptr;  // of those
};

}  // namespace copse::pmpi
