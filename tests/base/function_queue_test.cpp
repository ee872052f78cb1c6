#include "base/function_queue.hpp"

#include <thread>

#include "support/checks.hpp"

namespace copse::test {

TEST_CASE("tasks run in order, and one that a function adds waits for the next run") {
  FunctionQueue queue;
  std::vector<int> order;
  queue.add([&] {
    order.push_back(1);
    queue.add([&] { order.push_back(3); });
  });
  queue.add([&] { order.push_back(2); });
  CHECK(queue.try_run());
  CHECK(order == std::vector{1, 2});
  CHECK(queue.unfinished() == 1);
  queue.flush();
  CHECK(order == std::vector{1, 2, 3});
  CHECK_FALSE(queue.try_run());
  CHECK(queue.ever_added() == 3);
}

TEST_CASE("a function that is running keeps other threads out, and outlasts a discard") {
  FunctionQueue queue;
  queue.add([&] {
    queue.add([] { FAIL("it has been discarded"); });
    std::jthread([&] { CHECK_FALSE(queue.try_run()); }).join();
    queue.discard();
    CHECK(queue.unfinished() == 1);
  });
  CHECK(queue.try_run());
  CHECK_FALSE(queue.try_run());
  CHECK(queue.unfinished() == 0);
}

}  // namespace copse::test
