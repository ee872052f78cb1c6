#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "copse/layout.hpp"

namespace copse::datav {

// One element of an array: where its bytes lie, and how far away the next element starts.
struct Element {
  Layout layout;
  std::ptrdiff_t extent_bytes = 0;
};

// Adds in integers, because MPI programs pass a null base with absolute offsets.
inline std::byte* displace(const void* base, std::ptrdiff_t offset_bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + offset_bytes);
}

inline bool overlap(const std::byte* a, std::size_t a_bytes, const std::byte* b,
                    std::size_t b_bytes) {
  return std::less()(a, b + b_bytes) && std::less()(b, a + a_bytes);
}

// memcpy, but without a call for the few words that most reductions carry, and with null allowed
// where there are no bytes.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes >= 8 && bytes <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + bytes - 8, from + bytes - 8, 8);
  } else if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
}

// A range of the packed form of some memory. It owns neither the memory nor the element.
// As with iovec, one type serves reading and writing; a view of constant memory is only read.
class View {
 public:
  View() = default;
  View(const void* data, std::size_t bytes) : base_(displace(data, 0)), bytes_(bytes) {}

  View(const void* base, const Element& element, std::size_t count)
      : View(base, count * element.layout.bytes()) {
    const Layout& layout = element.layout;
    if (bytes_ == 0) return;
    if (layout.is_contiguous() &&
        (count == 1 || std::cmp_equal(element.extent_bytes, layout.bytes()))) {
      base_ = displace(base, layout.offset_bytes());
    } else {
      element_ = &element;
    }
  }

  std::size_t bytes() const { return bytes_; }
  bool is_contiguous() const { return element_ == nullptr; }
  // Where a contiguous view starts, or where the elements of any other count from.
  std::byte* data() const { return base_; }

  View excerpt(std::size_t offset_bytes, std::size_t bytes) const {
    View part = *this;
    part.bytes_ = bytes;
    if (is_contiguous()) {
      part.base_ += offset_bytes;
    } else {
      part.first_byte_ += offset_bytes;
    }
    return part;
  }

  // Grows by `next` if that starts where this view ends.
  bool absorb(const View& next);

  void pack(std::byte* packed) const {
    is_contiguous() ? copy_bytes(packed, base_, bytes_) : gather(packed);
  }
  void unpack(const std::byte* packed) const {
    is_contiguous() ? copy_bytes(base_, packed, bytes_) : scatter(packed);
  }

  // The longest runs of adjacent bytes, in order, with their offsets from `origin`.
  std::vector<Chunk> chunks(const void* origin) const;
  // In order, each with the address of its first byte.
  void for_each_stripe(const std::function<void(const std::byte*, const Stripe&)>& visit) const;
  // Of a view that is not empty.
  const std::byte* first_byte() const;

 private:
  friend void copy_scattered(const View& from, const View& to);

  template <class Visit>
  void walk(Visit visit) const;
  void gather(std::byte* packed) const;
  void scatter(const std::byte* packed) const;

  std::byte* base_ = nullptr;
  std::size_t bytes_ = 0;
  const Element* element_ = nullptr;
  std::size_t first_byte_ = 0;  // of the packed form; a contiguous view moves its base instead
};

// Of two views of equal length, neither of which is contiguous.
void copy_scattered(const View& from, const View& to);

// Copies between views of equal length and any layouts.
inline void copy(const View& from, const View& to) {
  if (to.is_contiguous()) return from.pack(to.data());
  from.is_contiguous() ? to.unpack(from.data()) : copy_scattered(from, to);
}

}  // namespace copse::datav
