#include "trees/hierarchy.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace copse::trees {
namespace {

// Adds to `merged` the largest canonical groups within `whole` that `parts` fill.
void merge(RankRange whole, std::span<const RankRange> parts, std::vector<RankRange>& merged) {
  int covered = 0;
  for (const RankRange part : parts) covered += part.size;
  if (covered == whole.size) {
    merged.push_back(whole);
  } else if (covered > 0) {
    const auto [lower, higher] = whole.halves();
    const auto middle = std::ranges::lower_bound(parts, higher.first, {}, &RankRange::first);
    merge(lower, {parts.begin(), middle}, merged);
    merge(higher, {middle, parts.end()}, merged);
  }
}

}  // namespace

Hierarchy::Hierarchy(std::span<const Locality> localities, int group_size)
    : group_size_(group_size),
      parents_(localities.size(), no_rank),
      children_(localities.size()),
      partials_(localities.size()) {
  std::map<int, std::map<int, std::vector<int>>> sockets;
  for (int rank = 0; rank < ranks(); ++rank)
    sockets[localities[rank].socket][localities[rank].cache].push_back(rank);
  std::vector<int> socket_leaders;
  for (const auto& [socket, caches] : sockets) {
    std::vector<int> cache_leaders;
    for (const auto& [cache, members] : caches) cache_leaders.push_back(unite(members));
    socket_leaders.push_back(unite(cache_leaders));
  }
  find_partials(unite(socket_leaders));
}

// Joins `members` into one subtree, and returns its top.
int Hierarchy::unite(std::vector<int> members) {
  while (members.size() > 1) {
    const RankRange all{0, static_cast<int>(members.size())};
    std::vector<int> leaders(divide_up(all.size, group_size_));
    for (int i = 0; std::cmp_less(i, leaders.size()); ++i) {
      const RankRange group = all.part(i, static_cast<int>(leaders.size()));
      leaders[i] = members[group.first];
      for (int other = group.first + 1; other < group.end(); ++other) {
        parents_[members[other]] = leaders[i];
        children_[leaders[i]].push_back(members[other]);
      }
    }
    members = std::move(leaders);
  }
  return members.front();
}

void Hierarchy::find_partials(int rank) {
  std::vector<RankRange> parts{{rank, 1}};
  for (const int child : children(rank)) {
    find_partials(child);
    parts.insert(parts.end(), partials_[child].begin(), partials_[child].end());
  }
  std::ranges::sort(parts, {}, &RankRange::first);
  merge({0, ranks()}, parts, partials_[rank]);
}

}  // namespace copse::trees
