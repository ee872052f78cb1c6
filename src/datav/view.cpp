#include "datav/view.hpp"

#include <algorithm>
#include <array>

#include "copse/arithmetic.hpp"
#include "datav/copier.hpp"

namespace copse::datav {
namespace {

void for_each_chunk(const std::byte* base, const Stripe& stripe, auto visit) {
  const Dimension repeat = stripe.repeat;
  std::byte* chunk = displace(base, stripe.offset_bytes);
  for (std::size_t i = 0; i < repeat.count; ++i, chunk = displace(chunk, repeat.stride_bytes))
    visit(chunk);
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

void View::for_each_stripe(
    const std::function<void(const std::byte*, const Stripe&)>& visit) const {
  walk([&](const Stripe& stripe) { visit(displace(base_, stripe.offset_bytes), stripe); });
}

const std::byte* View::first_byte() const {
  const std::byte* first = nullptr;
  excerpt(0, 1).walk([&](const Stripe& stripe) { first = displace(base_, stripe.offset_bytes); });
  return first;
}

void View::gather(std::byte* packed) const {
  walk([&](const Stripe& stripe) {
    with_copier(stripe.chunk_bytes, [&](auto copier) {
      for_each_chunk(base_, stripe,
                     [=, to = packed, bytes = stripe.chunk_bytes](const std::byte* chunk) mutable {
                       copier(std::exchange(to, to + bytes), chunk);
                     });
    });
    packed += stripe.chunk_bytes * stripe.repeat.count;
  });
}

void View::scatter(const std::byte* packed) const {
  walk([&](const Stripe& stripe) {
    with_copier(stripe.chunk_bytes, [&](auto copier) {
      for_each_chunk(base_, stripe,
                     [=, from = packed, bytes = stripe.chunk_bytes](std::byte* chunk) mutable {
                       copier(chunk, std::exchange(from, from + bytes));
                     });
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
    for_each_chunk(base_, stripe, [&, bytes = stripe.chunk_bytes](const std::byte* chunk) {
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
