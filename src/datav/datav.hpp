#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "datav/view.hpp"

namespace copse::datav {

// A data vector: views that are read or written one after another, as one message.
class Datav {
 public:
  // Empties it and keeps its memory.
  void clear() {
    earlier_.clear();
    last_ = {};
  }

  // A view that continues the last one merges with it.
  void append(const View& view) {
    if (bytes() > 0) return append_further(view);
    last_ = {view, view.bytes()};
  }

  std::size_t bytes() const { return last_.end; }
  std::size_t view_count() const { return earlier_.size() + (bytes() > 0 ? 1 : 0); }
  const View& last_view() const { return last_.view; }

  // Where the given bytes are, if they are one run of memory, and null otherwise.
  std::byte* contiguous(std::size_t offset_bytes, std::size_t bytes) const;

  void pack(std::size_t offset_bytes, std::size_t bytes, std::byte* packed) const {
    if (!earlier_.empty()) return pack_several(offset_bytes, bytes, packed);
    last_.view.excerpt(offset_bytes, bytes).pack(packed);
  }
  void unpack(std::size_t offset_bytes, std::size_t bytes, const std::byte* packed) const {
    if (!earlier_.empty()) return unpack_several(offset_bytes, bytes, packed);
    last_.view.excerpt(offset_bytes, bytes).unpack(packed);
  }

  // Calls visit(view, bytes before it) for the excerpts that make up a range.
  template <class Visit>
  void for_each(std::size_t offset_bytes, std::size_t bytes, Visit visit) const {
    auto next = std::ranges::upper_bound(earlier_, offset_bytes, {}, &Part::end);
    for (std::size_t done = 0; done < bytes;) {
      const auto& [view, end] = next != earlier_.end() ? *next++ : last_;
      const std::size_t available = end - (offset_bytes + done);
      const std::size_t taken = std::min(available, bytes - done);
      visit(view.excerpt(view.bytes() - available, taken), done);
      done += taken;
    }
  }

 private:
  struct Part {
    View view;
    std::size_t end = 0;  // in the packed form
  };

  void append_further(const View& view);
  void pack_several(std::size_t offset_bytes, std::size_t bytes, std::byte* packed) const;
  void unpack_several(std::size_t offset_bytes, std::size_t bytes, const std::byte* packed) const;

  std::vector<Part> earlier_;
  Part last_;  // apart, so that a single view allocates nothing
};

// Copies between data vectors of equal length.
void copy(const Datav& from, const Datav& to);

}  // namespace copse::datav
