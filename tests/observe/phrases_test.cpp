#include "observe/phrases.hpp"

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("ranks with the same words share a line, and the smallest group comes first") {
  const std::vector<observe::Statement> statements{{0, "many"}, {1, "many"}, {2, "two"}, {3, "one"},
                                                   {4, "many"}, {5, "two"},  {6, "many"}};
  CHECK(observe::list_by_words("late: ", statements) ==
        "\n  late: rank 3: one"
        "\n  late: ranks 2, 5: two"
        "\n  late: ranks 0-1, 4, 6: many");
  CHECK(observe::list_by_words("late: ", {}).empty());
}

TEST_CASE("a host is named only for a rank that is alone in its group") {
  const std::vector<observe::Statement> statements{
      {0, "usual", "alpha"}, {1, "usual", "alpha"}, {2, "odd", "beta"}};
  CHECK(observe::list_by_words("", statements) == "\n  rank 2 on beta: odd\n  ranks 0-1: usual");
}

TEST_CASE("beyond six groups, the remaining ranks are listed without their words") {
  std::vector<observe::Statement> statements;
  std::string expected;
  for (int rank = 0; rank < 9; ++rank) {
    statements.push_back({rank, fmt::format("call {}", rank)});
    if (rank < 6) expected += fmt::format("\n  rank {0}: call {0}", rank);
  }
  CHECK(observe::list_by_words("", statements) == expected + "\n  also ranks 6-8");
}

TEST_CASE("a call is described by MPI's name, and by its root if it has one") {
  using observe::CallKind;
  CHECK(observe::describe(CallKind{Op::bcast, Form::blocking, 2}) == "bcast with root 2");
  CHECK(observe::describe(CallKind{Op::reduce, Form::persistent, 0}) == "reduce_init with root 0");
  CHECK(observe::describe(CallKind{Op::allreduce, Form::nonblocking, 2}) == "iallreduce");
}

TEST_CASE("a communicator's name cannot act on the terminal, and an unknown one is called so") {
  observe::Snapshot snapshot;
  CHECK(observe::describe(snapshot) == "barrier on an unknown communicator at an unknown place");
  snapshot.given_name = "red\x1b[31m";
  CHECK(observe::describe(snapshot) == "barrier on red?[31m at an unknown place");
}

TEST_CASE("text that is too long for a message is cut off") {
  CHECK(observe::FixedText<4>("abc").text() == "abc");
  CHECK(observe::FixedText<4>("abcdefgh").text() == "abc");
}

}  // namespace copse::test
