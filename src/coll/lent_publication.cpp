#include "coll/lent_publication.hpp"

#include <algorithm>
#include <ranges>

#include "copse/data.hpp"

namespace copse::coll {
namespace {

// A table is its number of parts, and then those in order.
struct Part {
  std::uint64_t offset_bytes;  // in the publication
  std::uint64_t arena_offset_bytes;
};

Region unchanging_region(const Buffers& buffers) {
  const Call& call = buffers.call();
  if (call.op == Op::bcast) return call.rank == call.root ? call.result() : Region();
  if (!call.in_place || family(call.op) == Op::scatter)
    return {Buffer::input, {0, buffers.bytes_of(Buffer::input)}};
  return family(call.op) == Op::allgather ? call.own_block() : Region();
}

// The steps of a round that fill its publication.
auto fillers(std::span<const Step> rest_of_round) {
  return rest_of_round | std::views::filter(&Step::touches_publication);
}

}  // namespace

LendableRun::LendableRun(const node::Arena& arena, const Buffers& buffers) {
  const Region region = unchanging_region(buffers);
  if (region.run.bytes < node::Loan::least_bytes) return;
  const node::Loan loan(arena, buffers.view(region));
  if (!loan.is_in_arena()) return;
  buffer_ = region.buffer;
  run_ = region.run;
  arena_offset_bytes_ = loan.arena_offset_bytes();
}

bool LendableRun::contains(const Region& region) const {
  return region.buffer == buffer_ && region.is_one_run() &&
         region.run.offset_bytes >= run_.offset_bytes &&
         region.run.offset_bytes + region.run.bytes <= run_.offset_bytes + run_.bytes;
}

std::size_t LendableRun::measure_table(std::span<const Step> rest_of_round) const {
  std::size_t parts = 0;
  std::size_t bytes = 0;
  std::size_t end_bytes = 0;
  for (const Step& step : fillers(rest_of_round)) {
    if (step.kind != Step::Kind::copy || !contains(step.from) ||
        step.into.run.offset_bytes < end_bytes)
      return 0;
    ++parts;
    bytes += step.into.run.bytes;
    end_bytes = step.into.run.offset_bytes + step.into.run.bytes;
  }
  const std::size_t table_bytes = sizeof parts + parts * sizeof(Part);
  const bool is_usable = parts == 1 || std::ranges::any_of(rest_of_round, &Step::is_read_by_slices);
  return is_usable && bytes >= std::max(node::Loan::least_bytes, table_bytes) ? table_bytes : 0;
}

void LendableRun::write_table(std::span<const Step> rest_of_round, std::byte* table) const {
  std::size_t& count = *reinterpret_cast<std::size_t*>(table) = 0;
  auto* const parts = reinterpret_cast<Part*>(table + sizeof count);
  for (const Step& step : fillers(rest_of_round)) {
    parts[count++] = {step.into.run.offset_bytes,
                      arena_offset_bytes_ + step.from.run.offset_bytes - run_.offset_bytes};
  }
}

std::uint64_t look_up_lent(const std::byte* table, std::size_t offset_bytes) {
  const std::span parts(reinterpret_cast<const Part*>(table + sizeof(std::size_t)),
                        load<std::size_t>(table));
  const Part& part = *std::prev(std::ranges::upper_bound(parts.begin() + 1, parts.end(),
                                                         offset_bytes, {}, &Part::offset_bytes));
  return part.arena_offset_bytes + offset_bytes - part.offset_bytes;
}

}  // namespace copse::coll
