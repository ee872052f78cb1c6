#include "node/loan.hpp"

#include "node/shared_heap.hpp"

namespace copse::node {

Loan::Loan(const Arena& arena, const datav::View& bytes) : process_(arena.process()) {
  if (!bytes.is_contiguous()) return;
  data_ = bytes.data();
  const std::optional<SharedPlace> place = SharedHeap::instance().find(data_, bytes.bytes());
  if (place && place->file.nonce == arena.nonce()) arena_offset_bytes_ = place->offset_bytes;
}

bool Loan::read(Arena& arena, int place, std::size_t offset_bytes, const datav::View& into) const {
  if (is_in_arena())
    return !error_from([&] { into.unpack(arena.of(place, arena_offset_bytes_ + offset_bytes)); });
  return data_ != nullptr && into.is_contiguous() &&
         process_.read(data_ + offset_bytes, into.data(), into.bytes());
}

}  // namespace copse::node
