#include <doctest/doctest.h>
#include <malloc.h>
#include <rapidcheck.h>

#include <array>
#include <numeric>

#include "datav/datav.hpp"
#include "support/checks.hpp"
#include "support/pick.hpp"

namespace copse::test {
namespace {

using datav::Element;
using datav::View;
using Bytes = std::vector<std::byte>;
using Offsets = std::vector<std::ptrdiff_t>;

// A layout beside the plain list of where each of its bytes lies.
struct Modelled {
  Layout layout;
  Offsets offsets;

  void add(const Offsets& more, std::ptrdiff_t shift) {
    for (const std::ptrdiff_t offset : more) offsets.push_back(offset + shift);
  }
};

Modelled random_blocks_of(const Modelled& item) {
  Modelled made;
  const std::ptrdiff_t stride = pick(0, 1) == 0 ? std::ssize(item.offsets) : pick(-60, 60);
  const int common_count = pick(0, 2);
  ChunkList blocks;
  for (int left = pick(0, 5); left > 0; --left) {
    const int count = common_count > 0 ? common_count : pick(0, 3);
    const std::ptrdiff_t shift = pick(0, 1) == 0 ? std::ssize(made.offsets) : pick(-200, 200);
    blocks.append({shift, count * item.offsets.size()});
    for (int i = 0; i < count; ++i) made.add(item.offsets, shift + i * stride);
  }
  made.layout = Layout::indexed(std::move(blocks), item.layout, stride);
  return made;
}

Modelled random_layout(int depth) {
  Modelled made;
  const int kind = depth == 0 ? 0 : pick(0, 3);
  if (kind == 0) {
    made.layout = Layout::contiguous(pick(0, 17));
    made.offsets.resize(made.layout.bytes());
    std::iota(made.offsets.begin(), made.offsets.end(), 0);
  } else if (kind == 1) {
    const Modelled item = random_layout(depth - 1);
    const int count = pick(0, 4);
    const std::ptrdiff_t stride = pick(0, 1) == 0 ? std::ssize(item.offsets) : pick(-60, 60);
    made.layout = Layout::strided({static_cast<std::size_t>(count), stride}, item.layout);
    for (int i = 0; i < count; ++i) made.add(item.offsets, i * stride);
  } else if (kind == 2) {
    made = random_blocks_of(random_layout(depth - 1));
  } else {
    std::vector<Layout> parts;
    for (int left = pick(0, 3); left > 0; --left) {
      const Modelled part = random_layout(depth - 1);
      const std::ptrdiff_t shift = pick(0, 1) == 0 ? std::ssize(made.offsets) : pick(-200, 200);
      parts.push_back(part.layout.shifted(shift));
      made.add(part.offsets, shift);
    }
    made.layout = Layout::concatenated(parts);
  }
  return made;
}

Bytes noise(std::size_t bytes, int seed) {
  Bytes data(bytes);
  for (std::size_t i = 0; i < bytes; ++i) data[i] = static_cast<std::byte>((i + seed) * 167 % 251);
  return data;
}

}  // namespace

TEST_CASE("any excerpt of any layout packs, unpacks and copies exactly its bytes") {
  CHECK(rc::check([] {
    const Modelled item = random_layout(3);
    const Element element{item.layout,
                          pick(0, 1) == 0 ? std::ssize(item.offsets) : pick(-300, 300)};
    const int count = pick(0, 3);
    Modelled array;
    for (int i = 0; i < count; ++i) array.add(item.offsets, i * element.extent_bytes);
    const int first = pick(0, static_cast<int>(array.offsets.size()));
    const int bytes = pick(0, static_cast<int>(array.offsets.size()) - first);

    constexpr std::ptrdiff_t middle = 1 << 18;
    Bytes memory = noise(2 * middle, 0);
    const View whole(&memory[middle], element, count);
    RC_ASSERT(whole.bytes() == array.offsets.size());
    Bytes packed(bytes);
    whole.excerpt(first, bytes).pack(packed.data());
    for (int i = 0; i < bytes; ++i)
      RC_ASSERT(packed[i] == memory[middle + array.offsets[first + i]]);

    packed = noise(bytes, 5);
    Bytes expected = memory;
    for (int i = 0; i < bytes; ++i) expected[middle + array.offsets[first + i]] = packed[i];
    whole.excerpt(first, bytes).unpack(packed.data());
    RC_ASSERT(memory == expected);

    Bytes twin = noise(2 * middle, 9);
    expected = twin;
    for (const std::ptrdiff_t offset : std::span(array.offsets).subspan(first, bytes))
      expected[middle + offset] = memory[middle + offset];
    copy(whole.excerpt(first, bytes), View(&twin[middle], element, count).excerpt(first, bytes));
    RC_ASSERT(twin == expected);
  }));
}

TEST_CASE("any layout knows its hull, and is the same once encoded and decoded") {
  CHECK(rc::check([] {
    const Modelled made = random_layout(3);
    RC_PRE(!made.offsets.empty());
    const auto [lowest, highest] = std::ranges::minmax(made.offsets);
    RC_ASSERT(
        (made.layout.hull() == Chunk{lowest, static_cast<std::size_t>(highest - lowest + 1)}));

    std::vector<std::int64_t> words;
    made.layout.encode(words);
    std::span<const std::int64_t> unread = words;
    const Element decoded{Layout::decode(unread)};
    Modelled walked;
    for (const auto [offset, bytes] : View(nullptr, decoded, 1).chunks(nullptr)) {
      for (std::size_t i = 0; i < bytes; ++i) walked.add({offset}, static_cast<std::ptrdiff_t>(i));
    }
    RC_ASSERT(unread.empty() && walked.offsets == made.offsets);
  }));
}

TEST_CASE("an irregular layout takes 16 bytes a block, or 8 if all have one length") {
  constexpr std::ptrdiff_t count = 100'000;
  const auto heap_bytes = [] {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const auto bytes_for_each = [&](std::size_t lengths, std::ptrdiff_t stride_bytes) {
    const std::size_t before = heap_bytes();
    ChunkList blocks;
    for (std::ptrdiff_t i = 0; i < count; ++i) blocks.append({100 * i, 8 * (1 + i % lengths)});
    const Layout layout = Layout::indexed(std::move(blocks), Layout::contiguous(8), stride_bytes);
    return (heap_bytes() - before) / count;
  };
  CHECK(bytes_for_each(3, 8) == 16);
  CHECK(bytes_for_each(3, 12) == 16);
  CHECK(bytes_for_each(1, 8) == 8);
}

TEST_CASE("adjacent chunks merge") {
  const std::array<Chunk, 4> chunks{{{8, 4}, {12, 4}, {40, 0}, {16, 8}}};
  const Layout merged = Layout::indexed(chunks);
  CHECK(merged.is_contiguous());
  CHECK(merged.offset_bytes() == 8);
  CHECK(merged.bytes() == 16);
  const std::array<Chunk, 3> equal{{{8, 4}, {12, 4}, {16, 4}}};
  CHECK(Layout::indexed(equal).is_contiguous());
  CHECK(Layout::strided({1000, 16}, Layout::contiguous(16)).is_contiguous());
}

TEST_CASE("a block must hold whole items") {
  ChunkList blocks;
  blocks.append({0, 12});
  CHECK(error_of([&] { Layout::indexed(blocks, Layout::contiguous(8), 16); }) ==
        Has{"a block of 12 bytes cannot be made of items of 8"});
}

TEST_CASE("a face of a three-dimensional array is walked from its fastest dimension") {
  const std::array<Dimension, 2> face{{{2, 10}, {2, 100}}};
  const Element element{Layout::strided(face, Layout::contiguous(4)), 0};
  const std::array<std::byte, 200> memory{};
  const std::vector<Chunk> expected{{2, 2}, {10, 4}, {100, 4}, {110, 1}};
  CHECK(View(memory.data(), element, 1).excerpt(2, 11).chunks(memory.data()) == expected);
}

TEST_CASE("a regular layout stays small however long it is, up to 64 bits") {
  const Layout column = Layout::strided({std::size_t{1} << 40, 16}, Layout::contiguous(8));
  CHECK(column.bytes() == std::size_t{1} << 43);
  CHECK(error_of([&] { Layout::strided({std::size_t{1} << 30, 1}, column); }) == Has{"64 bits"});
}

TEST_CASE("a data vector merges adjacent excerpts and copies across its seams") {
  const Bytes source = noise(20'000, 1);
  const Element every_other{Layout::contiguous(2), 4};
  const View scattered(source.data(), every_other, 5000);
  datav::Datav from;
  from.append(scattered.excerpt(5000, 3001));
  from.append(scattered.excerpt(8001, 1999));
  from.append(scattered.excerpt(0, 5000));
  CHECK(from.view_count() == 2);
  CHECK(from.contiguous(0, 10) == nullptr);

  Bytes target(20'000);
  datav::Datav to;
  to.append({target.data(), every_other, 5000});
  copy(from, to);
  Bytes expected(20'000);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (i % 4 < 2) expected[i] = source[(i + 10'000) % 20'000];
  }
  CHECK(target == expected);
}

TEST_CASE("runs of every short length are packed and unpacked, and their gaps are left alone") {
  for (std::size_t run = 1; run <= 130; ++run) {
    const datav::Element element{Layout::contiguous(run), static_cast<std::ptrdiff_t>(run + 1)};
    std::vector<std::byte> packed(3 * run);
    std::vector<std::byte> expected(3 * (run + 1));
    for (std::size_t i = 0; i < packed.size(); ++i)
      expected[i + i / run] = packed[i] = static_cast<std::byte>(i % 255 + 1);
    std::vector<std::byte> spread(expected.size());
    const datav::View view(spread.data(), element, 3);
    view.unpack(packed.data());
    REQUIRE(spread == expected);
    std::vector<std::byte> again(packed.size());
    view.pack(again.data());
    REQUIRE(again == packed);

    const std::array<Chunk, 2> uneven{{{0, run}, {static_cast<std::ptrdiff_t>(run + 1), run - 1}}};
    const datav::Element listed{Layout::indexed(uneven)};
    std::ranges::fill(spread, std::byte{});
    std::ranges::fill(std::span(expected).subspan(2 * run), std::byte{});
    datav::View(spread.data(), listed, 1).unpack(packed.data());
    REQUIRE(spread == expected);
  }
}

}  // namespace copse::test
