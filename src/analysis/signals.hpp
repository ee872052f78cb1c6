#pragma once

#include <vector>

#include "analysis/flaw.hpp"
#include "analysis/rehearsal.hpp"

namespace copse::analysis {

// For a barrier: whom each rank has heard from, directly or not.
class Signals final : public Observer {
 public:
  explicit Signals(int ranks) : heard_(ranks, Set(divide_up(ranks, 64))), arrivals_(ranks) {
    for (int rank = 0; rank < ranks; ++rank)
      heard_[rank][rank / 64] = std::uint64_t{1} << rank % 64;
  }

  // A signal speaks only for the receives that come before it.
  void on_message(int, const Move& send, const Move& receive) override {
    Set news = heard_[send.rank];
    for (const Arrival& arrival : arrivals_[send.rank]) {
      if (arrival.number < send.number) add(news, arrival.news);
    }
    arrivals_[receive.rank].push_back({receive.number, std::move(news)});
  }

  void on_round_end() override {
    for (std::size_t rank = 0; rank < heard_.size(); ++rank) {
      for (const Arrival& arrival : arrivals_[rank]) add(heard_[rank], arrival.news);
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
    Set news;
  };

  static void add(Set& set, const Set& more) {
    for (std::size_t i = 0; i < set.size(); ++i) set[i] |= more[i];
  }

  std::vector<Set> heard_;
  std::vector<std::vector<Arrival>> arrivals_;  // in this round
};

}  // namespace copse::analysis
