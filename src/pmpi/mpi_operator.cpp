#include "pmpi/mpi_operator.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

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
  const auto kernel = [](const std::byte* left, const std::byte* right, std::byte* out,
                         std::size_t bytes, const void* context) {
    const MpiOperator& self = *static_cast<const MpiOperator*>(context);
    const std::size_t element_bytes = self.type_.bytes();
    const std::size_t stride_bytes = std::abs(self.type_.element.extent_bytes);
    const std::size_t step =
        self.reduction_.needs_whole_vector
            ? bytes
            : divide_up(batch_bytes, std::max(stride_bytes, element_bytes)) * element_bytes;
    for (std::size_t at = 0; at < bytes; at += step) {
      self.fold(left + at, right + at, out + at, std::min(step, bytes - at) / element_bytes);
    }
  };
  reduction_ = {kernel, this, type.bytes(), commutative != 0};
}

// The user's function computes right = left (op) right. Some use `left` as scratch memory, so it
// gets a copy: the original may be the program's send buffer, or another rank's publication.
void MpiOperator::fold(const std::byte* left, const std::byte* right, std::byte* out,
                       std::size_t count) const {
  const std::byte* const in = lay_out(left, count, left_room_);
  const bool is_direct = type_.is_dense();
  if (is_direct && out != right) std::memcpy(out, right, count * type_.bytes());
  std::byte* const in_out = is_direct ? out : lay_out(right, count, right_room_);
  check(PMPI_Reduce_local(in, in_out, static_cast<int>(count), handle_, op_));
  if (!is_direct) datav::View(in_out, type_.element, count).pack(out);
}

// Returns the address that the type's displacements count from, which may lie outside the room.
std::byte* MpiOperator::lay_out(const std::byte* packed, std::size_t count, Scratch& room) const {
  const std::ptrdiff_t last = static_cast<std::ptrdiff_t>(count - 1) * type_.element.extent_bytes;
  const std::ptrdiff_t alignment = cache_line_bytes;
  const std::ptrdiff_t begin = (type_.begin_bytes + std::min(last, 0L)) & -alignment;
  const std::ptrdiff_t end = type_.end_bytes + std::max(last, 0L);
  std::byte* const base = datav::displace(room.reserve(end - begin), -begin);
  datav::View(base, type_.element, count).unpack(packed);
  return base;
}

}  // namespace copse::pmpi
