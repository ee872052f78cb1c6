#include "node/file_server.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include "node/shared_file.hpp"
#include "support/checks.hpp"
#include "support/ranks.hpp"

namespace copse::test {
namespace {

// A file that holds a 7, and its owner as others see it: through /proc, or only through its server.
struct ServedFile {
  explicit ServedFile(bool is_visible) {
    *file.map().data() = std::byte{7};
    if (!is_visible) owner.namespaces = 0;
    server.start();
  }

  std::string try_to_read(const node::FileOwner& from) const {
    return error_of(
        [&] { CHECK(*node::SharedFile::map(0, from, file.address()).data() == std::byte{7}); });
  }

  node::SharedFile file{kib, kib};
  node::FileOwner owner = node::FileOwner::here(42);
  node::FileServer server{owner};
};

}  // namespace

TEST_CASE("a server hands a file only to those who know its secret") {
  const ServedFile served(false);
  node::FileOwner guessed = served.owner;
  ++guessed.secret;
  CHECK(served.try_to_read(guessed) == Has{"it has not handed over its file"});
  CHECK(served.try_to_read(served.owner) == "(no error)");
}

TEST_CASE("an owner whose server has ended is named") {
  const ServedFile served(false);
  const node::FileOwner gone = ServedFile(false).owner;
  CHECK(served.try_to_read(gone) == Has{"rank 0: it is hidden in /proc, and its socket cannot be"});
}

TEST_CASE("another user cannot open a rank's shared memory" * doctest::skip(geteuid() != 0)) {
  for (const bool is_visible : {true, false}) {
    const ServedFile served(is_visible);
    on_ranks(1, [&](const p2p::Bootstrap&) {
      CHECK(served.try_to_read(served.owner) == "(no error)");
      constexpr int other = 12'345;
      REQUIRE((setgid(other) == 0 && setuid(other) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0));
      CHECK(served.try_to_read(served.owner) ==
            Has{is_visible ? "Permission denied" : "another user"});
    });
  }
}

}  // namespace copse::test
