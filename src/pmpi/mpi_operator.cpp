#include "pmpi/mpi_operator.hpp"

#include <algorithm>
#include <cstdlib>

#include "pmpi/errors.hpp"

namespace copse::pmpi {
namespace {

// Bounds the memory in which operands are laid out, and keeps it in the cache.
constexpr std::size_t batch_bytes = 64 * kib;

}  // namespace

MpiOperator::MpiOperator(MPI_Op op, MPI_Datatype handle, const Datatype& type)
    : op_(op), handle_(handle), type_(type) {
  int commutative = 0;
  check(PMPI_Op_commutative(op, &commutative));
  using datav::View;
  const auto kernel = [](const std::byte* left, const std::byte* right, std::byte* out,
                         std::size_t bytes, const void* self) {
    static_cast<const MpiOperator*>(self)->fold({left, bytes}, {right, bytes}, {out, bytes});
  };
  reduction_ = {kernel, this, type.bytes(), commutative != 0};
  reduction_.view_kernel = [](const View& left, const View& right, const View& out,
                              const void* self) {
    static_cast<const MpiOperator*>(self)->fold(left, right, out);
  };
}

void MpiOperator::fold(const datav::View& left, const datav::View& right,
                       const datav::View& out) const {
  const std::size_t stride_bytes = std::abs(type_.element.extent_bytes);
  const std::size_t step =
      reduction_.needs_whole_vector
          ? out.bytes()
          : divide_up(batch_bytes, std::max(stride_bytes, type_.bytes())) * type_.bytes();
  for (std::size_t at = 0; at < out.bytes(); at += step) {
    const std::size_t bytes = std::min(step, out.bytes() - at);
    fold_batch(left.excerpt(at, bytes), right.excerpt(at, bytes), out.excerpt(at, bytes));
  }
}

datav::View MpiOperator::landing_place(Operand operand, std::size_t bytes, Scratch& room,
                                       const datav::View& free_result) const {
  if (operand == Operand::right && free_result.bytes() == bytes && can_fold_in(free_result))
    return free_result;
  const std::size_t count = bytes / type_.bytes();
  return {make_room(count, room), type_.element, count};
}

// The user's function computes right = left (op) right. Some use `left` as scratch memory, so it
// gets a copy: the original may be the program's send buffer, or another rank's publication. Some
// assign whole records, so it never gets a buffer of the program's that has gaps.
void MpiOperator::fold_batch(const datav::View& left, const datav::View& right,
                             const datav::View& out, std::optional<Operand> landed) const {
  const std::size_t count = out.bytes() / type_.bytes();
  const std::byte* const in =
      landed == Operand::left ? base_of(left)
                              : lay_out(left, count, workspace_ ? workspace_->left : left_room_);
  const bool is_direct = can_fold_in(out);
  std::byte* in_out = out.data();
  if (!is_direct) {
    in_out = landed == Operand::right
                 ? base_of(right)
                 : lay_out(right, count, workspace_ ? workspace_->right : right_room_);
  } else if (!right.is_contiguous() || out.data() != right.data()) {
    right.pack(out.data());
  }
  check(PMPI_Reduce_local(in, in_out, static_cast<int>(count), handle_, op_));
  if (!is_direct) copy(datav::View(in_out, type_.element, count), out);
}

// The next three return the address that the type's displacements count from, which may lie outside
// the room.

std::byte* MpiOperator::make_room(std::size_t count, Scratch& room) const {
  const std::ptrdiff_t last = static_cast<std::ptrdiff_t>(count - 1) * type_.element.extent_bytes;
  const std::ptrdiff_t alignment = cache_line_bytes;
  const std::ptrdiff_t begin = (type_.begin_bytes + std::min(last, 0L)) & -alignment;
  const std::ptrdiff_t end = type_.end_bytes + std::max(last, 0L);
  return datav::displace(room.reserve(end - begin), -begin);
}

std::byte* MpiOperator::base_of(const datav::View& laid_out) const {
  return datav::displace(laid_out.data(),
                         laid_out.is_contiguous() ? -type_.element.layout.offset_bytes() : 0);
}

std::byte* MpiOperator::lay_out(const datav::View& operand, std::size_t count,
                                Scratch& room) const {
  std::byte* const base = make_room(count, room);
  copy(operand, datav::View(base, type_.element, count));
  return base;
}

}  // namespace copse::pmpi
