// A publication whose data stays in its owner's shared array. It holds only a table that says where
// each part lies in the arena, so the data is copied once instead of twice.
#pragma once

#include <cstdint>
#include <span>

#include "coll/buffers.hpp"
#include "copse/schedule.hpp"
#include "node/loan.hpp"

namespace copse::coll {

// The part of a call's buffers that no step writes, if it lies in the arena.
class LendableRun {
 public:
  LendableRun() = default;
  LendableRun(const node::Arena& arena, const Buffers& buffers);

  // The length of a table that can stand for the publication which these steps fill. 0 if there is
  // none, or if copying is faster.
  std::size_t table_bytes_for(std::span<const Step> rest_of_round) const {
    return run_.bytes > 0 ? measure_table(rest_of_round) : 0;
  }
  void write_table(std::span<const Step> rest_of_round, std::byte* table) const;

 private:
  std::size_t measure_table(std::span<const Step> rest_of_round) const;
  bool contains(const Region& region) const;

  Buffer buffer_ = Buffer::input;
  Run run_{};
  std::uint64_t arena_offset_bytes_ = 0;
};

// Where in its owner's arena an offset of a lent publication lies.
std::uint64_t look_up_lent(const std::byte* table, std::size_t offset_bytes);

}  // namespace copse::coll
