// What the machine allows, whatever the library.
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "base/foreign_memory.hpp"
#include "crew.hpp"
#include "datav/stream.hpp"
#include "tuning/workload.hpp"

namespace copse::bench {
namespace {

// The ranks take a turn each, and only `timed_rank`'s counts.
double in_turns(runtime::Dispatcher& world, int timed_rank, auto first, auto second) {
  Clock::duration taken{};
  for (const int rank : {0, 1}) {
    const Clock::time_point began = Clock::now();
    if (world.rank() == rank) rank == 0 ? first() : second();
    std::atomic_thread_fence(std::memory_order_seq_cst);  // or stores would still be queued
    if (rank == timed_rank) taken = Clock::now() - began;
    world.run({.op = Op::barrier});
  }
  double seconds = std::chrono::duration<double>(taken).count();
  world.run({.op = Op::bcast, .root = timed_rank, .bytes = 8, .output = {&seconds, 8}});
  return seconds;
}

// Each rank raises a flag in a line of its own, and waits for the other's.
void add_flag(Crew& crew, std::byte* shared) {
  crew.add("limit/flag", 0, [&world = crew.world(), shared] {
    const auto flag = [shared](int rank) {
      return std::atomic_ref(*reinterpret_cast<long*>(shared + rank * false_sharing_bytes));
    };
    flag(world.rank()).store(0);
    return [&world, flag, turn = 0L]() mutable {
      constexpr int exchanges = 64;
      world.run({.op = Op::barrier});
      const Clock::time_point began = Clock::now();
      for (int i = 0; i < exchanges; ++i) {
        flag(world.rank()).store(++turn, std::memory_order_release);
        while (flag(1 - world.rank()).load(std::memory_order_acquire) < turn) {
        }
      }
      return tuning::longest_since(began, world) / exchanges;
    };
  });
}

// Rank 0 fills the shared memory from its own, and rank 1 copies that out.
struct Handover {
  const char* name;
  int timed_rank;
  void (*write)(std::byte* to, const std::byte* from, std::size_t bytes);
  bool marks_read_lines;
};

constexpr std::array handovers{Handover{"fetch", 1, datav::copy_bytes, false},
                               Handover{"fetch_streamed", 1, datav::stream_bytes, false},
                               Handover{"rewrite", 0, datav::copy_bytes, false},
                               Handover{"rewrite_marked", 0, datav::copy_bytes, true},
                               Handover{"rewrite_streaming", 0, datav::stream_bytes, false}};

void add_handover(Crew& crew, const Handover& way, std::span<std::byte> shared) {
  crew.add(fmt::format("limit/{}", way.name), shared.size(), [&world = crew.world(), way, shared] {
    return [&world, way, shared, own = std::vector<std::byte>(shared.size())]() mutable {
      const auto write = [&] { way.write(shared.data(), own.data(), own.size()); };
      return in_turns(world, way.timed_rank, write, [&] {
        std::memcpy(own.data(), shared.data(), own.size());
        for (std::size_t at = 0; way.marks_read_lines && at < own.size(); at += cache_line_bytes)
          shared[at] = {};
      });
    };
  });
}

// Within one core: by memcpy, or by the kernel's copy between processes.
void add_own_copy(Crew& crew, bool by_kernel, std::size_t bytes) {
  crew.add(by_kernel ? "limit/kernel_copy" : "limit/copy", bytes, [=, &world = crew.world()] {
    static constexpr std::uint64_t nonce = 1;
    return [=, &world, own = std::vector<std::byte>(2 * bytes),
            self = ForeignProcess::here(nonce)]() mutable {
      const auto copy = [&] {
        if (!by_kernel) return datav::copy_bytes(&own[bytes], own.data(), bytes);
        if (!self.read(own.data(), &own[bytes], bytes))
          fail_with_errno("cannot use process_vm_readv");
      };
      return in_turns(world, 0, copy, [] {});
    };
  });
}

}  // namespace

void add_limits(Crew& crew, std::span<std::byte> shared) {
  add_flag(crew, shared.data());
  for (const std::size_t bytes : race_bytes) {
    if (bytes < 4 * kib) continue;  // shorter than a look at the clock
    for (const bool by_kernel : {false, true}) add_own_copy(crew, by_kernel, bytes);
    for (const Handover& way : handovers) add_handover(crew, way, shared.first(bytes));
  }
}

}  // namespace copse::bench
