#include "copse/chunk_list.hpp"

#include "base/error.hpp"

namespace copse {

void ChunkList::refuse_length() {
  fail(Fault::argument, "a concatenated layout does not fit in 64 bits");
}

void ChunkList::note_other_length(std::size_t bytes) {
  if (offsets_.empty()) {
    common_bytes_ = bytes;
  } else {
    list_starts();
  }
}

void ChunkList::list_starts() {
  starts_.reserve(offsets_.capacity() + 1);
  for (std::size_t i = 0; i <= size(); ++i) starts_.push_back(i * common_bytes_);
  common_bytes_ = 0;
}

void ChunkList::merge() {
  std::size_t joints = 0;
  for (std::size_t i = 1; i < size(); ++i)
    joints += (*this)[i - 1].is_followed_by((*this)[i]) ? 1 : 0;
  if (joints == 0 || (common_bytes_ != 0 && 2 * joints < size())) return;
  if (common_bytes_ != 0) list_starts();
  std::size_t last = 0;
  for (std::size_t i = 1; i < size(); ++i) {
    if (Chunk{offsets_[last], starts_[i] - starts_[last]}.is_followed_by((*this)[i])) continue;
    offsets_[++last] = offsets_[i];
    starts_[last] = starts_[i];
  }
  offsets_.resize(last + 1);
  starts_.resize(last + 2);
  starts_.back() = bytes_;
}

void ChunkList::shrink_to_fit() {
  offsets_.shrink_to_fit();
  starts_.shrink_to_fit();
}

}  // namespace copse
