#include "node/shared_heap.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

#include "copse/shared_vector.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

using node::SharedHeap;

// Runs `body` in a process of its own, whose heap uses an arena.
void with_arena(const std::function<void(node::Arena&)>& body) {
  on_ranks(1, [&](const p2p::Bootstrap&) {
    const auto arena = std::make_shared<node::Arena>(1);
    arena->attach(std::array{node::Arena::Peer{0, node::FileOwner::here(1), arena->descriptor()}},
                  0);
    SharedHeap::instance().begin_using(arena);
    body(*arena);
  });
}

std::optional<node::SharedPlace> place_of(const SharedVector<char>& array) {
  return SharedHeap::instance().find(std::as_bytes(std::span(array)).data(), array.size());
}

std::size_t backed_bytes(const node::Arena& arena) {
  struct stat file{};
  REQUIRE(fstat(arena.descriptor(), &file) == 0);
  return file.st_blocks * 512;
}

}  // namespace

TEST_CASE("shared arrays are seen in the arena, and leave its first mapping to copse") {
  with_arena([](node::Arena& arena) {
    std::vector<SharedVector<char>> arrays;
    for (const std::size_t bytes : {1UL, 5 * mib, 20 * mib, 5000UL})
      arrays.emplace_back(bytes, static_cast<char>('a' + arrays.size()));
    for (const SharedVector<char>& array : arrays) {
      const node::SharedPlace place = place_of(array).value_or(node::SharedPlace());
      REQUIRE(place.file.nonce == arena.nonce());
      CHECK(std::memcmp(arena.of(0, place.offset_bytes), array.data(), array.size()) == 0);
    }
    CHECK(arena.allocate(mib).offset_bytes < node::Arena::first_bytes);
  });
}

TEST_CASE("an array takes only the pages that are touched, and few of them stay once it is freed") {
  with_arena([](node::Arena& arena) {
    void* const untouched = SharedHeap::instance().allocate_in_arena(200 * mib);
    CHECK(backed_bytes(arena) == 0);
    CHECK(SharedHeap::instance().free(untouched));
    CHECK_FALSE(SharedHeap::instance().free(untouched));
    for (int round = 0; round < 3; ++round) {
      const std::vector arrays(12, SharedVector<char>(8 * mib));
      CHECK(place_of(arrays.back()).value_or(node::SharedPlace()).offset_bytes < 1024 * mib);
    }
    CHECK(backed_bytes(arena) == 64 * mib);
    SharedHeap::instance().stop_using(arena);
    CHECK(backed_bytes(arena) == 0);
  });
}

TEST_CASE("an array outlives the use of its arena") {
  with_arena([](node::Arena& arena) {
    const SharedVector<char> early(mib, 'e');
    SharedHeap::instance().stop_using(arena);
    const SharedVector<char> late(mib, 'l');
    CHECK(std::ranges::count(early, 'e') == mib);
    CHECK(place_of(late).value_or(node::SharedPlace()).file.bytes == mib);
    CHECK(SharedHeap::instance().allocate_in_arena(mib) == nullptr);
  });
}

TEST_CASE("the arena is not used where a limit could keep the other ranks from mapping it") {
  for (const int resource : {RLIMIT_AS, RLIMIT_FSIZE}) {
    with_arena([&](node::Arena&) {
      CHECK(SharedHeap::instance().allocate_in_arena(std::size_t{1} << 50) == nullptr);
      const rlimit limit{resource == RLIMIT_AS ? std::size_t{1} << 50 : mib, RLIM_INFINITY};
      REQUIRE(setrlimit(resource, &limit) == 0);
      CHECK(SharedHeap::instance().allocate_in_arena(mib) == nullptr);
    });
  }
}

TEST_CASE("a forked child has its own copy of an array, and may free it") {
  with_arena([](node::Arena&) {
    SharedVector<char> array(mib + 1, 'a');
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const pid_t child = fork();
    if (child == 0) {
      char signal = 0;
      const bool is_as_it_was =
          read(ends[0], &signal, 1) == 1 && std::ranges::count(array, 'a') == mib + 1;
      std::ranges::fill(array, 'c');
      array = SharedVector<char>(mib + 1, 'c');
      _exit(is_as_it_was ? 0 : 1);
    }
    std::ranges::fill(array, 'p');
    REQUIRE(write(ends[1], "x", 1) == 1);
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(std::ranges::count(array, 'p') == mib + 1);
  });
}

}  // namespace copse::test
