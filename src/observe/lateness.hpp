// Waiting, apart from transfer. No rank leaves a synchronising call before the last has come, so
// the last one's duration is the shortest, and what another's exceeds it by was spent waiting.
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

// Whether this rank's does in such a call. Empty blocks are not waited for.
bool hears_all(const coll::Collective& call, int ranks);

// Compares the durations of one communicator's calls in batches. For one thread at a time.
class Lateness : Immovable {
 public:
  Lateness(SideCollectives& exchanges, std::shared_ptr<const coll::Group> group,
           std::uint64_t context, std::shared_ptr<profile::Ledger> ledger);

  // All members add the same calls. One whose `entry` is null on any rank is left out on all.
  [[gnu::always_inline]] void add(profile::Entry* entry, Clock::duration time) {
    const std::uint64_t nanoseconds =
        std::clamp<std::int64_t>(time / std::chrono::nanoseconds(1), 1, most_nanoseconds);
    if (own_.empty()) own_.reserve(batch_calls_);
    own_.push_back({entry, nanoseconds});
    if (own_.size() == batch_calls_) send_full_batch();
  }

  // After the last call. It waits for nobody.
  void finish();

 private:
  static constexpr int rank_bits = 20;
  static constexpr std::int64_t most_nanoseconds = (1L << (64 - rank_bits)) - 1;  // almost 5 hours

  struct Own {
    profile::Entry* entry;
    std::uint64_t nanoseconds;
  };
  struct Books;
  struct Sample;
  struct Batch;

  void send_batch();
  void send_full_batch();

  SideCollectives& exchanges_;
  SideCollectives::Address address_;
  std::shared_ptr<Books> books_;
  std::size_t batch_calls_ = 2;
  std::vector<Own> own_;
};

}  // namespace copse::observe
