#pragma once

#include <fmt/core.h>

#include <array>
#include <string>

#include "copse/arithmetic.hpp"
#include "profile/blame.hpp"
#include "profile/report.hpp"

namespace copse::test {

inline const std::string odd_name = "=1+1,\"</script><img src=x onerror=alert(1)>";

// A run of 100 seconds, in which one rank is late for the allreduce. That costs each of the others
// 20 seconds.
inline profile::Report made_up_profile(int ranks, int late) {
  using namespace profile;
  struct Call {
    Key key;
    std::uint64_t calls;
    double seconds;
    bool is_compared;
  };
  const std::array<Call, 4> calls{
      {{{"allreduce", "shm", "", "world", 4, {"/app", "", 1, "dot", "cg.c", 41}}, 900, 1, true},
       {{"alltoall", "pairwise", "", "rows", mib, {"/app", "", 2, "turn", "fft.c", 9}},
        50,
        9,
        true},
       {{"barrier", "shm", "", odd_name, 0, {"/app", "", 3, odd_name, odd_name, 7}},
        10'000,
        2,
        true},
       {{"bcast", "mpi", "an intercommunicator", "io", 64 * kib, {"/app", "", 4}}, 2, 3, false}}};
  Report report;
  for (int rank = 0; rank < ranks; ++rank) {
    Report own{.ranks = ranks, .by_rank = {{rank, fmt::format("node{:03}", rank / 64), 100}}};
    for (const auto& [key, count, seconds, is_compared] : calls) {
      const bool is_delayed = key.op == "allreduce";
      const double noise = is_compared ? static_cast<double>(rank * 7 % 10) / 20 : 0;
      const double wait = is_delayed ? 20.0 * static_cast<int>(rank != late) : noise;
      const double delay = is_delayed ? 20.0 * (ranks - 1) * static_cast<int>(rank == late) : noise;
      const double all = seconds + wait;
      const Block block{count,
                        count * key.size_class,
                        count * ranks,
                        all,
                        is_compared ? count : 0,
                        is_compared ? all : 0,
                        wait,
                        rank,
                        delay,
                        is_delayed && rank == late ? count : 0,
                        1,
                        all,
                        all};
      own.operations[{key.op, key.algorithm, key.reason}] = block;
      own.blocks[{key.op, key.algorithm, key.reason, key.communicator, key.size_class}] = block;
      own.sites[{.op = key.op, .site = key.site}] = block;
      own.by_rank.front().ops[key.op] = {all, wait, delay};
    }
    merge(report, std::move(own));
  }
  blame(report);
  return report;
}

// A run of 100 seconds, in which each rank works for as long as `busy_seconds` says. For the rest
// it waits for the rank that `awaited` gives, which it also sends a byte for each of its own
// number.
inline profile::Report made_up_messages(int ranks, auto busy_seconds, auto awaited) {
  using namespace profile;
  const Key receive{.op = "recv",
                    .site = {"/app", "", 1, "swap", "halo.c", 12},
                    .call_class = "point_to_point",
                    .callers = {{"/app", "", 2, odd_name, "main.c", 30}}};
  Report report;
  for (int rank = 0; rank < ranks; ++rank) {
    const double seconds = 100 - busy_seconds(rank);
    Report own{.ranks = ranks,
               .by_rank = {{.rank = rank,
                            .host = "node",
                            .run_seconds = 100,
                            .classes = {{"point_to_point", seconds}},
                            .awaited = {{awaited(rank), seconds}}}},
               .stacks = {{receive, {.calls = 10, .seconds = seconds}}},
               .job = {{"app", odd_name},
                       "2026-01-02T03:04:05Z",
                       "0.1.0",
                       "MPICH",
                       {{"COPSE_PROFILE", odd_name}}}};
    const int cell = own.ranks_per_cell();
    if (awaited(rank) != any_rank)
      own.traffic[{rank / cell * cell, awaited(rank) / cell * cell}] = rank + 1;
    trim_own(own);
    merge(report, std::move(own));
  }
  finish(report);
  return report;
}

// Each rank waits for the next, and only `late` has much to do.
inline profile::Report made_up_ring(int ranks, int late) {
  return made_up_messages(
      ranks, [&](int rank) { return rank == late ? 95.0 : 35.0; },
      [&](int rank) { return (rank + 1) % ranks; });
}

}  // namespace copse::test
