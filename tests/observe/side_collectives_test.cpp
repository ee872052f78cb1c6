#include "observe/side_collectives.hpp"

#include "observe/observed_job.hpp"
#include "support/checks.hpp"

namespace copse::test {
namespace {

int add_ints(int left, int right) { return left + right; }

}  // namespace

TEST_CASE("a side allreduce combines all ranks' data in place, and calls back once") {
  for (const int ranks : {2, 3, 5}) {
    on_observed_jobs(ranks, [&](const observe::Job& job, const GroupPointer& world) {
      observe::SideCollectives side(job);
      std::vector<int> data{job.rank() + 1, 1 << job.rank()};
      int callbacks = 0;
      side.allreduce<add_ints>({world, 1, 1}, std::span(data), [&] { ++callbacks; });
      side.wait_until([&] { return side.are_finished(); });
      side.poll();
      CHECK(data == std::vector{ranks * (ranks + 1) / 2, (1 << ranks) - 1});
      CHECK(callbacks == 1);
    });
  }
}

TEST_CASE("a side alltoall goes by the ranks of its group, not by those of the job") {
  on_observed_jobs(4, [](const observe::Job& job, const GroupPointer&) {
    if (job.rank() == 1) return;
    const std::vector members{3, 0, 2};
    const auto group = std::make_shared<const coll::Group>(job.placement, members, job.selector);
    std::vector<int> sent;
    std::vector<int> expected;
    for (const int member : members) {
      sent.push_back(10 * job.rank() + member);
      expected.push_back(10 * member + job.rank());
    }
    std::vector<int> received(members.size());
    observe::SideCollectives side(job);
    side.alltoall({group, 1, 1}, sent, received, [] {});
    side.wait_until([&] { return side.are_finished(); });
    CHECK(received == expected);
  });
}

TEST_CASE("side collectives start without waiting, and are matched by address and not by order") {
  on_observed_jobs(2, [](const observe::Job& job, const GroupPointer& world) {
    observe::SideCollectives side(job);
    const std::vector<observe::SideCollectives::Address> addresses{
        {world, 1, 1}, {world, 1, 2}, {world, 2, 1}};
    std::vector<int> data{1, 10, 100};
    const auto start_at = [&](int i) {
      side.allreduce<add_ints>(addresses[i], std::span(&data[i], 1), [] {});
    };
    if (job.rank() == 0) {
      for (const int i : {0, 1, 2}) start_at(i);
      CHECK_FALSE(side.are_finished());
    }
    job.bootstrap.barrier();
    if (job.rank() == 1) {
      for (const int i : {1, 2, 0}) start_at(i);
    }
    side.wait_until([&] { return side.are_finished(); });
    CHECK(data == std::vector{2, 20, 200});
  });
}

TEST_CASE("if the transport fails, a wait for a side collective ends without its callback") {
  on_observed_jobs(2, [](const observe::Job& job, const GroupPointer& world) {
    if (job.rank() == 1) return;
    observe::SideCollectives side(job);
    int value = 1;
    bool has_called_back = false;
    side.allreduce<add_ints>({world, 1, 1}, std::span(&value, 1), [&] { has_called_back = true; });
    job.router->abandon({Fault::transport, "the test has cut the link"});
    side.wait_until([&] { return has_called_back; });
    CHECK_FALSE(has_called_back);
  });
}

}  // namespace copse::test
