#include "datav/view.hpp"

#include <algorithm>
#include <array>

#include "copse/arithmetic.hpp"
#include "datav/copier.hpp"

namespace copse::datav {
namespace {

void for_each_place(std::byte* first, Dimension repeat, auto visit) {
  for (std::size_t i = 0; i < repeat.count; ++i, first = displace(first, repeat.stride_bytes))
    visit(first);
}

enum class Direction : std::uint8_t { pack, unpack, across };

// Copies what a walk visits to the packed form at `other`, or from it, or across to the same layout
// at that base. The loops work on local copies, since a store of bytes might change anything else.
template <Direction Way>
class Packer {
 public:
  Packer(const std::byte* base, const std::byte* other) : base_(base), other_(displace(other, 0)) {
    if (Way == Direction::across) other_ = displace(other, -reinterpret_cast<std::ptrdiff_t>(base));
  }

  void operator()(const Stripe& stripe) {
    with_copier(stripe.chunk_bytes, [&, bytes = stripe.chunk_bytes](auto copier) {
      std::byte* other = other_;
      for_each_place(displace(base_, stripe.offset_bytes), stripe.repeat,
                     [&](std::byte* chunk) { other = move(copier, chunk, other, bytes); });
      other_ = other;
    });
  }

  void operator()(const ListedChunks& chunks) {
    if (const std::size_t bytes = chunks.list.common_bytes()) {
      return with_copier(bytes, [&](auto copier) {
        move_listed(chunks, [=](std::byte* chunk, std::byte* other, std::size_t) {
          return move(copier, chunk, other, bytes);
        });
      });
    }
    move_listed(chunks,
                [starts = chunks.list.starts()](std::byte* chunk, std::byte* other, std::size_t i) {
                  const std::size_t bytes = starts[i + 1] - starts[i];
                  const auto copier = [=](std::byte* to, const std::byte* from) {
                    copy_chunk(to, from, bytes);
                  };
                  return move(copier, chunk, other, bytes);
                });
  }

 private:
  // Returns what `other` is for the next chunk.
  static std::byte* move(auto copier, std::byte* chunk, std::byte* other, std::size_t bytes) {
    if constexpr (Way == Direction::across) {
      copier(displace(other, reinterpret_cast<std::ptrdiff_t>(chunk)), chunk);
      return other;
    }
    Way == Direction::pack ? copier(other, chunk) : copier(chunk, other);
    return other + bytes;
  }

  [[gnu::flatten]] void move_listed(const ListedChunks& chunks, auto move_one) {
    const std::span<const std::ptrdiff_t> offsets = chunks.list.offsets().first(chunks.end);
    const std::size_t first = chunks.first;
    std::byte* other = other_;
    for_each_place(displace(base_, chunks.offset_bytes), chunks.repeat, [&](std::byte* origin) {
      for (std::size_t i = first; i < offsets.size(); ++i)
        other = move_one(displace(origin, offsets[i]), other, i);
    });
    other_ = other;
  }

  const std::byte* base_;
  std::byte* other_;  // going across, its distance from the base
};

// Shows `visit` each listed chunk as a stripe of its own.
template <class Visit>
struct AsStripes {
  void operator()(const Stripe& stripe) { visit(stripe); }
  void operator()(const ListedChunks& chunks) {
    std::ptrdiff_t origin = chunks.offset_bytes;
    for (std::size_t n = 0; n < chunks.repeat.count; ++n, origin += chunks.repeat.stride_bytes) {
      for (std::size_t i = chunks.first; i < chunks.end; ++i)
        visit(Stripe{origin + chunks.list[i].offset_bytes, chunks.list[i].bytes});
    }
  }

  Visit& visit;
};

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
  auto placed = [&](const Stripe& stripe) { visit(displace(base_, stripe.offset_bytes), stripe); };
  walk(AsStripes<decltype(placed)>{placed});
}

const std::byte* View::first_byte() const {
  const std::byte* first = nullptr;
  excerpt(0, 1).for_each_stripe([&](const std::byte* chunk, const Stripe&) { first = chunk; });
  return first;
}

void View::gather(std::byte* packed) const { walk(Packer<Direction::pack>(base_, packed)); }

void View::scatter(const std::byte* packed) const {
  walk(Packer<Direction::unpack>(base_, packed));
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
  for_each_stripe([&](const std::byte* first, const Stripe& stripe) {
    for_each_place(displace(first, 0), stripe.repeat, [&](const std::byte* place) {
      const Chunk chunk{place - static_cast<const std::byte*>(origin), stripe.chunk_bytes};
      if (!chunks.empty() && chunks.back().is_followed_by(chunk)) {
        chunks.back().bytes += chunk.bytes;
      } else {
        chunks.push_back(chunk);
      }
    });
  });
  return chunks;
}

void copy_scattered(const View& from, const View& to) {
  if (from.element_ == to.element_ && from.first_byte_ == to.first_byte_) {
    if (from.base_ != to.base_) from.walk(Packer<Direction::across>(from.base_, to.base_));
    return;
  }
  std::array<std::byte, 4 * kib> relay;
  for (std::size_t done = 0; done < from.bytes(); done += relay.size()) {
    const std::size_t bytes = std::min(relay.size(), from.bytes() - done);
    from.excerpt(done, bytes).pack(relay.data());
    to.excerpt(done, bytes).unpack(relay.data());
  }
}

}  // namespace copse::datav
