#include "datav/stream.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <vector>

namespace copse::test {

TEST_CASE("streaming copies exactly its bytes, at every alignment") {
  std::vector<std::byte> source(300);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(i % 251 + 1);
  for (std::size_t offset = 0; offset < 64; ++offset) {
    for (const std::size_t bytes : {0, 1, 63, 64, 65, 128, 299}) {
      std::vector<std::byte> target(400);
      std::vector<std::byte> expected(400);
      std::copy_n(&source[1], bytes, &expected[offset]);
      datav::stream_bytes(&target[offset], &source[1], bytes);
      REQUIRE(target == expected);
    }
  }
}

}  // namespace copse::test
