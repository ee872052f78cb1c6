// Whole collectives through the C++ runtime: in shared memory, and as schedules of messages.
#include <algorithm>
#include <memory>

#include "crew.hpp"
#include "tuning/candidate.hpp"
#include "tuning/workload.hpp"

namespace copse::bench {
namespace {

void add_cell(Crew& crew, const std::string& name, Op op, std::size_t bytes,
              const std::shared_ptr<tuning::Candidate>& candidate) {
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the library owns its benchmarks
  crew.add(name, bytes, [=, &crew] {
    return [=, workload = std::make_shared<tuning::Workload>(op, bytes, crew.world())] {
      return workload->seconds_per_call(bytes <= kib ? 16 : 1, [&](const coll::Collective& call) {
        candidate->communicator().run(call);
      });
    };
  });
}

}  // namespace

void add_collectives(Crew& crew) {
  for (const std::string_view group : {"shm", "messages"}) {
    for (const OpTraits& op : all_ops) {
      if (!has_equal_blocks(op.op)) continue;
      const auto all = crew.runtime().selector().catalogue().of(op.op);
      const std::string_view rule =
          group == "shm"
              ? group
              : std::ranges::find(all, Algorithm::Sharing::none, &Algorithm::sharing)->name;
      const auto candidate = std::make_shared<tuning::Candidate>(
          crew.runtime(), crew.world().group()->members(), op.op, std::string(rule));
      const std::string name = fmt::format("{}/{}", group, op.name);
      if (op.op == Op::barrier) {
        add_cell(crew, name, op.op, 0, candidate);
      } else {
        for (const std::size_t bytes : race_bytes) add_cell(crew, name, op.op, bytes, candidate);
      }
    }
  }
}

}  // namespace copse::bench
