#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace copse {

struct Chunk {
  std::ptrdiff_t offset_bytes;
  std::size_t bytes;

  bool operator==(const Chunk&) const = default;

  bool is_followed_by(const Chunk& next) const {
    return static_cast<std::size_t>(offset_bytes) + bytes ==
           static_cast<std::size_t>(next.offset_bytes);
  }
};

// Chunks in the order in which they are packed. Each takes 16 bytes, or 8 if all have one length.
class ChunkList {
 public:
  void reserve(std::size_t count) { offsets_.reserve(count); }

  // An empty chunk is left out. Throws if the total length does not fit in 64 bits.
  void append(Chunk chunk) {
    if (chunk.bytes == 0) return;
    if (chunk.bytes != common_bytes_ && starts_.empty()) note_other_length(chunk.bytes);
    if (__builtin_add_overflow(bytes_, chunk.bytes, &bytes_)) refuse_length();
    offsets_.push_back(chunk.offset_bytes);
    if (common_bytes_ == 0) starts_.push_back(bytes_);
  }

  // Joins chunks that follow each other in memory. Chunks of one length are quicker to copy, so
  // they are joined only if that halves their number.
  void merge();
  void shrink_to_fit();

  std::size_t size() const { return offsets_.size(); }
  std::size_t bytes() const { return bytes_; }
  Chunk operator[](std::size_t i) const { return {offsets_[i], start_of(i + 1) - start_of(i)}; }

  // Where a chunk starts in the packed form, or with size() where that ends.
  std::size_t start_of(std::size_t i) const {
    return common_bytes_ != 0 ? i * common_bytes_ : starts_[i];
  }
  // The chunk that holds a packed byte, or size() for the end.
  std::size_t index_at(std::size_t packed_bytes) const {
    if (common_bytes_ != 0) return packed_bytes / common_bytes_;
    return std::ranges::upper_bound(starts_, packed_bytes) - starts_.begin() - 1;
  }

  // The length of every chunk, or else 0.
  std::size_t common_bytes() const { return common_bytes_; }
  std::span<const std::ptrdiff_t> offsets() const { return offsets_; }
  // Empty if all chunks have one length.
  std::span<const std::size_t> starts() const { return starts_; }

 private:
  void note_other_length(std::size_t bytes);
  void list_starts();
  [[noreturn]] static void refuse_length();

  std::vector<std::ptrdiff_t> offsets_;
  std::vector<std::size_t> starts_;
  std::size_t common_bytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace copse
