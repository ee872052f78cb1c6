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
    views_.clear();
    ends_.clear();
  }

  // A view that continues the last one merges with it.
  void append(const View& view);

  std::size_t bytes() const { return ends_.empty() ? 0 : ends_.back(); }
  std::size_t view_count() const { return views_.size(); }

  // Where the given bytes are, if they are one run of memory, and null otherwise.
  std::byte* contiguous(std::size_t offset_bytes, std::size_t bytes) const;

  void pack(std::size_t offset_bytes, std::size_t bytes, std::byte* packed) const;
  void unpack(std::size_t offset_bytes, std::size_t bytes, const std::byte* packed) const;

  // Calls visit(view, bytes before it) for the excerpts that make up a range.
  template <class Visit>
  void for_each(std::size_t offset_bytes, std::size_t bytes, Visit visit) const {
    std::size_t i = std::ranges::upper_bound(ends_, offset_bytes) - ends_.begin();
    for (std::size_t done = 0; done < bytes; ++i) {
      const std::size_t available = ends_[i] - (offset_bytes + done);
      const std::size_t taken = std::min(available, bytes - done);
      visit(views_[i].excerpt(views_[i].bytes() - available, taken), done);
      done += taken;
    }
  }

 private:
  std::vector<View> views_;
  std::vector<std::size_t> ends_;  // of each view, in the packed form
};

// Copies between data vectors of equal length.
void copy(const Datav& from, const Datav& to);

}  // namespace copse::datav
