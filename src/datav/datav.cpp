#include "datav/datav.hpp"

namespace copse::datav {

void Datav::append_further(const View& view) {
  if (view.bytes() == 0) return;
  if (!last_.view.absorb(view)) {
    earlier_.push_back(last_);
    last_.view = view;
  }
  last_.end += view.bytes();
}

std::byte* Datav::contiguous(std::size_t offset_bytes, std::size_t bytes) const {
  std::byte* start = nullptr;
  for_each(offset_bytes, bytes, [&](const View& view, std::size_t) {
    if (view.bytes() == bytes && view.is_contiguous()) start = view.data();
  });
  return start;
}

void Datav::pack_several(std::size_t offset_bytes, std::size_t bytes, std::byte* packed) const {
  for_each(offset_bytes, bytes, [&](const View& view, std::size_t at) { view.pack(packed + at); });
}

void Datav::unpack_several(std::size_t offset_bytes, std::size_t bytes,
                           const std::byte* packed) const {
  for_each(offset_bytes, bytes,
           [&](const View& view, std::size_t at) { view.unpack(packed + at); });
}

void copy(const Datav& from, const Datav& to) {
  from.for_each(0, from.bytes(), [&](const View& source, std::size_t offset) {
    to.for_each(offset, source.bytes(), [&](const View& target, std::size_t at) {
      copy(source.excerpt(at, target.bytes()), target);
    });
  });
}

}  // namespace copse::datav
