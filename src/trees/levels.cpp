#include "trees/levels.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "trees/ordered.hpp"

namespace copse::trees {
namespace {

// A larger team meets in two levels, since its leader would poll for longer than a hop takes.
constexpr int most_in_team = 16;

using Teams = std::vector<std::vector<int>>;  // of places

// The teams of those `leaders` that share a domain.
Teams by_domain(std::span<const int> leaders, std::span<const Locality> localities, Domain domain) {
  std::map<Locality, std::vector<int>> groups;
  for (const int place : leaders) groups[localities[place].up_to(domain)].push_back(place);
  Teams teams;
  for (auto& [locality, members] : groups) teams.push_back(std::move(members));
  std::ranges::sort(teams);
  return teams;
}

bool has_large(const Teams& teams) {
  return std::ranges::any_of(
      teams, [](const std::vector<int>& team) { return team.size() > most_in_team; });
}

// Cuts each team of n into about the square root of n teams.
Teams split(const Teams& large) {
  Teams teams;
  for (const std::vector<int>& members : large) {
    const RankRange all{0, static_cast<int>(members.size())};
    const auto parts = static_cast<int>(std::sqrt(all.size));
    for (int i = 0; i < parts; ++i) {
      const RankRange part = all.part(i, parts);
      teams.emplace_back(members.begin() + part.first, members.begin() + part.end());
    }
  }
  return teams;
}

class Builder {
 public:
  Builder(Ranks ranks, std::span<const Locality> localities)
      : ranks_(ranks), localities_(localities), leaders_(ranks.size()) {
    std::iota(leaders_.begin(), leaders_.end(), 0);
    speakers_ = leaders_;
  }

  Levels build() && {
    for (const Domain domain : all_domains) {
      // A socket's few caches need no level between them.
      if (domain == Domain::numa_node && !result_.levels.empty() &&
          !has_large(meeting_in(Domain::socket)))
        continue;
      if (const Teams teams = meeting_in(domain); has_large(teams)) add(split(teams));
      add(meeting_in(domain));
    }
    const Teams& lowest = result_.levels.front().teams;
    result_.columns.resize(std::ranges::min(lowest, {}, &std::vector<int>::size).size());
    for (const std::vector<int>& team : lowest) {
      for (std::size_t i = 0; i < result_.columns.size(); ++i)
        result_.columns[i].push_back(team[i]);
    }
    return std::move(result_);
  }

 private:
  Teams meeting_in(Domain domain) const { return by_domain(leaders_, localities_, domain); }

  // The last possible level is kept for the one that unites all.
  void add(const Teams& teams) {
    if (teams.size() == leaders_.size() ||
        (teams.size() > 1 && result_.levels.size() + 1 == Levels::most)) {
      return;
    }
    Levels::Level& level = result_.levels.emplace_back();
    std::vector<int> team_of_member(ranks_.size());
    leaders_.clear();
    for (const std::vector<int>& places : teams) {
      std::vector<int>& team = level.teams.emplace_back();
      for (const int place : places) {
        team.push_back(ranks_[place]);
        team_of_member[place] = static_cast<int>(leaders_.size());
      }
      leaders_.push_back(places.front());
    }
    for (int& speaker : speakers_) {
      level.team_of.push_back(team_of_member[speaker]);
      speaker = leaders_[level.team_of.back()];
    }
  }

  Ranks ranks_;
  std::span<const Locality> localities_;
  std::vector<int> leaders_;   // the places that take part in the next level
  std::vector<int> speakers_;  // for each place, the one of those that speaks for it
  Levels result_;
};

}  // namespace

Levels levels_of(Ranks ranks, std::span<const Locality> localities) {
  return Builder(ranks, localities).build();
}

}  // namespace copse::trees
