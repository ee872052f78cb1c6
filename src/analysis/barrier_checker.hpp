#pragma once

#include <array>
#include <vector>

#include "analysis/flaw.hpp"
#include "analysis/simulation.hpp"

namespace copse::analysis {

// Checks that no rank leaves a barrier before it has heard from every rank, directly or not.
class BarrierChecker final : public Listener {
 public:
  explicit BarrierChecker(int ranks)
      : heard_(ranks, Set(divide_up(ranks, 64))), arrivals_(ranks), published_(ranks) {
    for (int rank = 0; rank < ranks; ++rank)
      heard_[rank][rank / 64] = std::uint64_t{1} << rank % 64;
  }

  void on_message(const RankStep& send, const RankStep& receive) override {
    arrivals_[receive.rank].push_back({receive.number, heard_before(send)});
  }

  void on_work(const RankStep& own) override {
    const Step& step = own.step;
    if (step.kind == Step::Kind::publish && published_[own.rank][own.round % 2].round != own.round)
      published_[own.rank][own.round % 2] = {own.round, heard_before(own)};
    const auto hear = [&](int peer) {
      const int round = own.round - (step.source.is_previous ? 1 : 0);
      arrivals_[own.rank].push_back({own.number, published_[peer][round % 2].senders});
    };
    if (step.kind == Step::Kind::read) hear(step.peer);
    if (step.kind != Step::Kind::reduce_from) return;
    for (const int peer : step.peers) {
      if (peer != step.peer) hear(peer);
    }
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

  struct Publication {
    int round = -1;
    Set senders;
  };

  // A signal carries word only of the ranks that its sender has heard from in earlier steps.
  Set heard_before(const RankStep& signal) const {
    Set senders = heard_[signal.rank];
    for (const Arrival& arrival : arrivals_[signal.rank]) {
      if (arrival.number < signal.number) add(senders, arrival.senders);
    }
    return senders;
  }

  static void add(Set& set, const Set& more) {
    for (std::size_t i = 0; i < set.size(); ++i) set[i] |= more[i];
  }

  std::vector<Set> heard_;
  std::vector<std::vector<Arrival>> arrivals_;         // in this round
  std::vector<std::array<Publication, 2>> published_;  // by the parity of their rounds
};

}  // namespace copse::analysis
