// Splits a call's time into waiting for late ranks and moving data. No rank leaves a synchronising
// call before the last has come, so the last one's duration is the shortest, and what another's
// exceeds it by was spent waiting.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "observe/side_collectives.hpp"
#include "profile/ledger.hpp"

namespace copse::observe {

// Whether every rank's result can depend on every other rank.
constexpr bool can_synchronise(Op op) {
  return !traits(op).rooted && !is_scan(op) && !is_among_neighbors(op);
}

// Whether this rank's result in `call` does depend on every other rank. Empty blocks are not waited
// for.
bool depends_on_all_ranks(const coll::Collective& call, int ranks);

// Compares the durations of one communicator's calls in batches. For one thread at a time.
class Lateness : Immovable {
 public:
  Lateness(SideCollectives& side_collectives, std::shared_ptr<const coll::Group> group,
           std::uint64_t context, std::shared_ptr<profile::Ledger> ledger);

  // All members add the same calls. A call whose `entry` is null on any rank is left out on all.
  [[gnu::always_inline]] void add(profile::Entry* entry, Clock::duration time) {
    const std::uint64_t nanoseconds =
        std::clamp<std::int64_t>(time / std::chrono::nanoseconds(1), 1, most_nanoseconds);
    if (own_.empty()) own_.reserve(batch_calls_);
    own_.push_back({entry, nanoseconds});
    if (own_.size() == batch_calls_) send_full_batch();
  }

  // Sends the last, partial batch after the communicator's last call. It waits for no other rank.
  void finish();

 private:
  static constexpr int rank_bits = 20;
  static constexpr std::int64_t most_nanoseconds = (1L << (64 - rank_bits)) - 1;  // almost 5 hours

  struct OwnCall {
    profile::Entry* entry;
    std::uint64_t nanoseconds;
  };
  struct SharedState;
  struct Sample;
  struct Batch;

  void send_batch();
  void send_full_batch();

  SideCollectives& side_collectives_;
  SideCollectives::Address address_;
  std::shared_ptr<SharedState> shared_;
  std::size_t batch_calls_ = 2;
  std::vector<OwnCall> own_;
};

}  // namespace copse::observe
