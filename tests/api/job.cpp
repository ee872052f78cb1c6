#include "job.hpp"

#include <csignal>
#include <thread>

#include "base/clock.hpp"

namespace copse::test {
namespace {

bool is_stopped(pid_t process) {
  const std::filesystem::directory_iterator threads(fmt::format("/proc/{}/task", process));
  return std::all_of(begin(threads), end(threads), [](const auto& thread) {
    return read_file(thread.path() / "status") == Has{"(stopped)"};
  });
}

}  // namespace

Options options_of(const Environment& environment) {
  const Environment all = with_provider(environment);
  return {{all.begin(), all.end()}};
}

void on_runtimes(int ranks, const Environment& environment, const RankMain& body) {
  on_ranks(ranks, [&, options = options_of(environment)](const Bootstrap& bootstrap) {
    Runtime runtime(bootstrap, options);
    body(runtime);
    runtime.finish();
  });
}

void on_each_transport(int ranks, const RankMain& body) {
  for (const Environment& environment : {shared_memory, network, mixed}) {
    if (environment == mixed && ranks <= 3) continue;
    INFO((environment.empty() ? "no setting" : environment.begin()->first));
    on_runtimes(ranks, environment, body);
  }
}

Words words(std::size_t count, std::int64_t seed) {
  Words values(count);
  std::iota(values.begin(), values.end(), (seed + 1) << 32);
  return values;
}

Layout runs(std::size_t count, std::size_t run, std::ptrdiff_t stride) {
  return Layout::strided({count, 8 * stride}, Layout::contiguous(8 * run));
}

std::vector<SegmentKey> keys_of(const Runtime& runtime, const Segment& segment) {
  return runtime.world().allgatherv(std::array{segment.key()}).values;
}

void with_rank_1_stopped(const Runtime& runtime, const std::function<void()>& action) {
  const Communicator side = runtime.world().duplicate();
  pid_t process = getpid();
  if (runtime.rank() == 1) return side.send(0, 0, one(process));
  side.receive(1, 0, one(process));
  REQUIRE(kill(process, SIGSTOP) == 0);
  REQUIRE(sleep_until([&] { return is_stopped(process); }));
  action();
  REQUIRE(kill(process, SIGCONT) == 0);
}

bool sleep_until(const std::function<bool()>& is_so) {
  using namespace std::chrono_literals;
  for (const Clock::time_point deadline = Clock::now() + 30s; Clock::now() < deadline;) {
    if (is_so()) return true;
    std::this_thread::sleep_for(200us);
  }
  return false;
}

std::optional<Error> thrown(const std::function<void()>& action) try {
  action();
  return {};
} catch (const Error& error) {
  return error;
}

}  // namespace copse::test
