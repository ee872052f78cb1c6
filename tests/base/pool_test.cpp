#include "base/pool.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <span>
#include <vector>

#include "base/thread.hpp"
#include "copse/arithmetic.hpp"

namespace copse::test {

TEST_CASE("a pool's blocks are aligned, and as long as was asked") {
  std::vector<std::span<char>> blocks;
  for (const std::size_t bytes : {1, 64, 65, 4096, 65'536, 65'537, 1, 64, 65}) {
    void* const block = pool::allocate(bytes);
    CHECK(reinterpret_cast<std::uintptr_t>(block) % cache_line_bytes == 0);
    std::memset(block, static_cast<int>(blocks.size()), bytes);
    blocks.emplace_back(static_cast<char*>(block), bytes);
  }
  for (char number = 0; const std::span<char> block : blocks) {
    CHECK(std::ranges::count(block, number++) == std::ssize(block));
    pool::deallocate(block.data(), block.size());
  }
}

TEST_CASE("blocks that a thread of copse's has freed go back to the program's") {
  constexpr std::size_t bytes = 2000;
  std::set<void*> seen;
  for (int lap = 0; lap < 100; ++lap) {
    void* const block = pool::allocate(bytes);
    seen.insert(block);
    start_thread("test", [block](const std::stop_token&) {
      pool::deallocate(block, bytes);
    }).join();
  }
  CHECK(seen.size() == 1);
}

}  // namespace copse::test
