#pragma once

#include <vector>

#include "analysis/flaw.hpp"
#include "analysis/simulation.hpp"

namespace copse::analysis {

// Checks that no rank leaves a barrier before it has heard from every rank, directly or not.
class BarrierChecker final : public Listener {
 public:
  explicit BarrierChecker(int ranks) : heard_(ranks, Set(divide_up(ranks, 64))), arrivals_(ranks) {
    for (int rank = 0; rank < ranks; ++rank)
      heard_[rank][rank / 64] = std::uint64_t{1} << rank % 64;
  }

  // A message carries word only of the ranks that its sender has heard from in earlier steps.
  void on_message(int, const RankStep& send, const RankStep& receive) override {
    Set senders = heard_[send.rank];
    for (const Arrival& arrival : arrivals_[send.rank]) {
      if (arrival.number < send.number) add(senders, arrival.senders);
    }
    arrivals_[receive.rank].push_back({receive.number, std::move(senders)});
  }

  void on_round_end() override {
    for (std::size_t rank = 0; rank < heard_.size(); ++rank) {
      for (const Arrival& arrival : arrivals_[rank]) add(heard_[rank], arrival.senders);
      arrivals_[rank].clear();
    }
  }

  void check_results() const {
    for (std::size_t rank = 0; rank < heard_.size(); ++rank) {
      for (std::size_t other = 0; other < heard_.size(); ++other) {
        if ((heard_[rank][other / 64] >> other % 64 & 1) != 0) continue;
        throw Flaw(Property::delivery, "rank {} may leave before rank {} has come", rank, other);
      }
    }
  }

 private:
  using Set = std::vector<std::uint64_t>;
  struct Arrival {
    int number;
    Set senders;
  };

  static void add(Set& set, const Set& more) {
    for (std::size_t i = 0; i < set.size(); ++i) set[i] |= more[i];
  }

  std::vector<Set> heard_;
  std::vector<std::vector<Arrival>> arrivals_;  // in this round
};

}  // namespace copse::analysis
