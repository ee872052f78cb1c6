// The send or receive side of a call: its blocks, its memory, and what the memory should hold.
#pragma once

#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "datatype.hpp"
#include "dice.hpp"
#include "failure.hpp"

namespace copse::test {

using Bytes = std::vector<std::uint8_t>;

inline Bytes noise(std::uint64_t seed, std::size_t length) {
  Bytes bytes(length + 8);
  for (std::size_t at = 0; at < length; at += 8) {
    const std::uint64_t bits = mix(seed, at);
    std::memcpy(&bytes[at], &bits, 8);
  }
  bytes.resize(length);
  return bytes;
}

// Blocks are adjacent, or have displacements (the v calls), or types as well (the w calls).
enum class Shape : std::uint8_t { adjacent, displaced, typed };

struct Block {
  int count = 0;
  MPI_Aint displacement = 0;  // In extents, but in bytes if the shape is `typed`.
};

struct Layout {
  const Type& type(std::size_t block) const { return types[shape == Shape::typed ? block : 0]; }

  // Visits the offsets of the first `length` bytes from a block's start.
  void walk(std::size_t block, std::size_t length, auto visit) const {
    const Type& item = type(block);
    MPI_Aint start = blocks[block].displacement * (shape == Shape::typed ? 1 : item.extent);
    for (std::size_t done = 0; done < length; start += item.extent) {
      const std::size_t bytes = std::min(item.map.size(), length - done);
      for (std::size_t byte = 0; byte < bytes; ++byte) visit(start + item.map[byte], done++);
    }
  }

  void walk(auto visit) const {
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      walk(block, blocks[block].count * type(block).map.size(), visit);
    }
  }

  std::string describe() const {
    std::string text;
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      text += fmt::format("{}@{} ", blocks[block].count, blocks[block].displacement);
      if (shape == Shape::typed || block + 1 == blocks.size()) text += type(block).name + "; ";
    }
    return text;
  }

  Shape shape = Shape::adjacent;
  std::vector<Type> types;
  std::vector<Block> blocks;
};

// Lengths are in elements, here and below.
inline Layout adjacent_layout(const Type& type, const std::vector<int>& lengths) {
  Layout layout{Shape::adjacent, {type}};
  for (int next = 0; const int length : lengths) {
    layout.blocks.push_back({length, next});
    next += length;
  }
  return layout;
}

inline Layout one_type_layout(Dice& dice, Shape shape, int element_bytes,
                              const std::vector<int>& lengths) {
  int common = 0;
  for (const int length : lengths) common = std::gcd(common, length);
  const bool empty_type = common == 0 && dice.one_in(3);
  const int depth = dice.among({0, 0, 0, 1, 1, 1, 2, 3});
  const int elements = depth == 0 && !dice.one_in(4) ? 1 : dice.divisor(common == 0 ? 12 : common);

  Layout layout{shape, {}, std::vector<Block>(lengths.size())};
  const bool displaced = shape == Shape::displaced;
  const int first = displaced && dice.one_in(8) ? -2 : 0;
  const bool gaps = displaced && dice.one_in(2);
  const std::vector<int> order = dice.order(lengths.size());
  int next = first;
  for (std::size_t place = 0; place < lengths.size(); ++place) {
    const std::size_t block = displaced ? order[place] : place;
    if (gaps) next += dice.below(2);
    layout.blocks[block] = {empty_type ? 7 : lengths[block] / elements, next};
    next += layout.blocks[block].count;
  }

  if (empty_type) {
    layout.types = {contiguous(0, element(dice, element_bytes))};
  } else if (depth == 1 && dice.one_in(4)) {  // Columns of a matrix, whose extents interleave.
    const Type one = element(dice, element_bytes);
    layout.types = {resized(strided(elements, 1, next - first + 1, one), 0, one.extent)};
  } else {
    layout.types = {random_type(dice, element_bytes, elements, depth)};
  }
  return layout;
}

inline Layout random_layout(Dice& dice, Shape shape, int element_bytes,
                            const std::vector<int>& lengths) {
  if (shape != Shape::typed) return one_type_layout(dice, shape, element_bytes, lengths);
  Layout layout{shape, std::vector<Type>(lengths.size()), std::vector<Block>(lengths.size())};
  MPI_Aint next = 0;
  for (const int block : dice.order(lengths.size())) {
    Layout part = one_type_layout(dice, Shape::adjacent, element_bytes, {lengths[block]});
    MPI_Aint least = 0;
    MPI_Aint most = 0;
    part.walk([&](MPI_Aint offset, std::size_t) {
      least = std::min(least, offset);
      most = std::max(most, offset + 1);
    });
    const MPI_Aint start = (divide_up<MPI_Aint>(next - least, 8) + dice.below(2)) * 8;
    layout.blocks[block] = {part.blocks[0].count, start};
    layout.types[block] = std::move(part.types[0]);
    next = start + most;
  }
  return layout;
}

// Half of all lengths come from MPI_Alloc_mem.
template <class T>
struct MixedAllocator {
  using value_type = T;

  static bool is_mpis(std::size_t count) { return mix(0, count) % 2 == 0; }

  T* allocate(std::size_t count) {
    if (!is_mpis(count)) return std::allocator<T>().allocate(count);
    T* memory = nullptr;
    MPI_Alloc_mem(static_cast<MPI_Aint>(count * sizeof(T)), MPI_INFO_NULL,
                  static_cast<void*>(&memory));
    return memory;
  }
  void deallocate(T* memory, std::size_t count) {
    is_mpis(count) ? void(MPI_Free_mem(memory)) : std::allocator<T>().deallocate(memory, count);
  }
  bool operator==(const MixedAllocator&) const = default;
};

class Buffer {
 public:
  Buffer(Dice& dice, Layout layout) : layout_(std::move(layout)) {
    constexpr MPI_Aint guard_bytes = 64;
    MPI_Aint least = 0;
    MPI_Aint most = 0;
    bool empty = true;
    layout_.walk([&](MPI_Aint offset, std::size_t) {
      least = std::min(least, offset);
      most = std::max(most, offset + 1);
      empty = false;
    });
    origin_ = guard_bytes + (divide_up<MPI_Aint>(-least, 8) + dice.below(8)) * 8;
    actual_.resize(origin_ + most + guard_bytes);
    null_ = empty && dice.one_in(2);
  }

  void* address() { return null_ ? nullptr : &actual_[origin_]; }
  const Layout& layout() const { return layout_; }

  void free_types() {
    for (Type& type : layout_.types) type.handle.reset();
  }

  void scramble(std::uint64_t seed) {
    expected_ = noise(seed, actual_.size());
    std::memcpy(actual_.data(), expected_.data(), actual_.size());
  }

  void write(std::size_t block, const Bytes& data) {
    layout_.walk(block, data.size(), [&](MPI_Aint offset, std::size_t index) {
      actual_[origin_ + offset] = expected_[origin_ + offset] = data[index];
    });
  }

  void expect(std::size_t block, const Bytes& data) {
    layout_.walk(block, data.size(), [&](MPI_Aint offset, std::size_t index) {
      expected_[origin_ + offset] = data[index];
    });
  }

  // For contents that the standard leaves undefined. Gaps and guards still count.
  void accept_blocks() {
    layout_.walk([&](MPI_Aint offset, std::size_t) {
      expected_[origin_ + offset] = actual_[origin_ + offset];
    });
  }

  void verify(const char* side) const {
    if (std::ranges::equal(actual_, expected_)) return;
    MPI_Aint at = 0;
    while (actual_[at] == expected_[at]) ++at;
    std::string place = "a gap or guard";
    layout_.walk([&](MPI_Aint offset, std::size_t index) {
      if (origin_ + offset == at) place = fmt::format("byte {} of its block", index);
    });
    fail(fmt::format("offset {} of the {} buffer ({}) holds {:#04x}, not {:#04x}", at - origin_,
                     side, place, actual_[at], expected_[at]));
  }

 private:
  Layout layout_;
  MPI_Aint origin_ = 0;
  bool null_ = false;
  std::vector<std::uint8_t, MixedAllocator<std::uint8_t>> actual_;
  Bytes expected_;
};

}  // namespace copse::test
