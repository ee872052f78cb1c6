#include "datav/view.hpp"

#include <algorithm>
#include <array>
#include <type_traits>

#include "copse/arithmetic.hpp"

namespace copse::datav {
namespace {

// Calls move(address, bytes) for each chunk. The common sizes are passed as constants, which
// turns the memcpy in `move` into one load and one store.
template <class Move>
void for_each_chunk(const std::byte* base, const Stripe& stripe, Move move) {
  const auto loop = [&](auto bytes) {
    const Dimension repeat = stripe.repeat;
    std::byte* chunk = displace(base, stripe.offset_bytes);
    for (std::size_t i = 0; i < repeat.count; ++i, chunk = displace(chunk, repeat.stride_bytes)) {
      move(chunk, bytes);
    }
  };
  switch (stripe.chunk_bytes) {
    case 4: return loop(std::integral_constant<std::size_t, 4>());
    case 8: return loop(std::integral_constant<std::size_t, 8>());
    case 16: return loop(std::integral_constant<std::size_t, 16>());
    default: return loop(stripe.chunk_bytes);
  }
}

}  // namespace

template <class Visit>
void View::walk(Visit visit) const {
  if (is_contiguous()) {
    Layout::contiguous(bytes_).walk(0, 0, bytes_, visit);
  } else {
    element_->layout.walk_repeated(0, element_->extent_bytes, first_byte_, first_byte_ + bytes_,
                                   visit);
  }
}

void View::gather(std::byte* packed) const {
  walk([&](const Stripe& stripe) {
    for_each_chunk(base_, stripe, [to = packed](const std::byte* chunk, auto bytes) mutable {
      std::memcpy(to, chunk, bytes);
      to += bytes;
    });
    packed += stripe.chunk_bytes * stripe.repeat.count;
  });
}

void View::scatter(const std::byte* packed) const {
  walk([&](const Stripe& stripe) {
    for_each_chunk(base_, stripe, [from = packed](std::byte* chunk, auto bytes) mutable {
      std::memcpy(chunk, from, bytes);
      from += bytes;
    });
    packed += stripe.chunk_bytes * stripe.repeat.count;
  });
}

bool View::absorb(const View& next) {
  const View end = excerpt(bytes_, 0);
  if (next.element_ != element_ || next.base_ != end.base_ || next.first_byte_ != end.first_byte_) {
    return false;
  }
  bytes_ += next.bytes_;
  return true;
}

std::vector<Chunk> View::chunks(const void* origin) const {
  std::vector<Chunk> chunks;
  walk([&](const Stripe& stripe) {
    for_each_chunk(base_, stripe, [&](const std::byte* chunk, std::size_t bytes) {
      const std::ptrdiff_t offset = chunk - static_cast<const std::byte*>(origin);
      if (!chunks.empty() &&
          std::cmp_equal(offset - chunks.back().offset_bytes, chunks.back().bytes)) {
        chunks.back().bytes += bytes;
      } else {
        chunks.push_back({offset, bytes});
      }
    });
  });
  return chunks;
}

void copy_scattered(const View& from, const View& to) {
  std::array<std::byte, 4 * kib> relay;
  for (std::size_t done = 0; done < from.bytes(); done += relay.size()) {
    const std::size_t bytes = std::min(relay.size(), from.bytes() - done);
    from.excerpt(done, bytes).pack(relay.data());
    to.excerpt(done, bytes).unpack(relay.data());
  }
}

}  // namespace copse::datav
