#include "node/shared_heap.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>

#include "support/arena_arrays.hpp"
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

std::optional<node::SharedPlace> place_of(const ArenaArray& array) {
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
    std::vector<ArenaArray> arrays;
    for (const std::size_t bytes : {1UL, 5 * mib, 20 * mib, 5000UL})
      arrays.push_back(arena_array(bytes, static_cast<char>('a' + arrays.size())));
    for (const ArenaArray& array : arrays) {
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
      std::vector<ArenaArray> arrays;
      std::generate_n(back_inserter(arrays), 12, [] { return arena_array(8 * mib, 'a'); });
      CHECK(place_of(arrays.back()).value_or(node::SharedPlace()).offset_bytes < 1024 * mib);
    }
    CHECK(backed_bytes(arena) == 64 * mib);
    SharedHeap::instance().stop_using(arena);
    CHECK(backed_bytes(arena) == 0);
  });
}

TEST_CASE("an array outlives the use of its arena") {
  with_arena([](node::Arena& arena) {
    const ArenaArray early = arena_array(mib, 'e');
    SharedHeap::instance().stop_using(arena);
    CHECK(std::ranges::count(early, 'e') == mib);
    CHECK(SharedHeap::instance().allocate_in_arena(mib) == nullptr);
  });
}

TEST_CASE("the arena is not used where a limit could keep the other ranks from mapping it") {
  for (const int resource : {RLIMIT_AS, RLIMIT_FSIZE}) {
    with_arena([&](node::Arena&) {
      const rlimit limit{std::size_t{1} << 50, RLIM_INFINITY};
      REQUIRE(setrlimit(resource, &limit) == 0);
      CHECK(SharedHeap::instance().allocate_in_arena(mib) == nullptr);
    });
  }
}

TEST_CASE("a rank takes neither most of the node's memory nor most of its own mappings") {
  with_arena([](node::Arena&) {
    SharedHeap& heap = SharedHeap::instance();
    const auto count_served = [&](std::size_t bytes) {
      std::vector<void*> arrays;
      while (void* const array = heap.allocate_in_arena(bytes)) arrays.push_back(array);
      for (void* const array : arrays) heap.free(array);
      return arrays.size();
    };
    const std::size_t memory_bytes = sysconf(_SC_PHYS_PAGES) * getpagesize();
    CHECK(count_served(128 * mib) == memory_bytes / 8 / (128 * mib));
    CHECK(count_served(1) == SharedHeap::most_arrays_in_arena);
  });
}

TEST_CASE("a fork takes no memory for the untouched pages of an array, and minds no guard page") {
  with_arena([](node::Arena& arena) {
    auto* const pool = static_cast<char*>(SharedHeap::instance().allocate_in_arena(128 * mib));
    REQUIRE(pool != nullptr);
    pool[0] = pool[100 * mib] = 'p';
    REQUIRE(mprotect(pool, 1, PROT_NONE) == 0);
    const std::size_t before_bytes = backed_bytes(arena);
    const long before_kib = status_kib("RssAnon");
    const pid_t child = fork();
    if (child == 0) {
      const bool is_right = pool[100 * mib] == 'p' && pool[50 * mib] == 0;
      _exit(is_right && status_kib("RssAnon") < before_kib + 32L * 1024 ? 0 : 1);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(backed_bytes(arena) == before_bytes);
  });
}

TEST_CASE("a forked child has its own copy of an array, and may free it") {
  with_arena([](node::Arena&) {
    ArenaArray array = arena_array(mib + 1, 'a');
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const pid_t child = fork();
    if (child == 0) {
      char signal = 0;
      const bool is_as_it_was =
          read(ends[0], &signal, 1) == 1 && std::ranges::count(array, 'a') == mib + 1;
      std::ranges::fill(array, 'c');
      array = arena_array(mib + 1, 'c');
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
