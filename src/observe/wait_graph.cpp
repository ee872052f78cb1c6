#include "observe/wait_graph.hpp"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "copse/profile.hpp"

namespace copse::observe {

WaitGraph::WaitGraph(std::vector<Node> nodes, int origin)
    : nodes_(std::move(nodes)), origin_(origin), needed_by_(nodes_.size(), -1) {
  needed_by_[origin] = origin;
  bool needs_all = false;
  const auto reach = [&](int rank, int from) {
    if (needed_by_[rank] >= 0) return;
    needed_by_[rank] = from;
    needed_.push_back(rank);
  };
  const auto expand = [&](int from) {
    for (const int peer : nodes_[from].awaited) {
      if (peer != profile::any_rank) {
        reach(peer, from);
      } else if (!std::exchange(needs_all, true)) {
        for (int rank = 0; std::cmp_less(rank, nodes_.size()); ++rank) reach(rank, from);
      }
    }
  };
  expand(origin);
  for (std::size_t next = 0; next < needed_.size();) expand(needed_[next++]);
}

std::vector<int> WaitGraph::ends() const {
  std::vector<int> found;
  std::ranges::copy_if(needed_, std::back_inserter(found),
                       [&](int rank) { return nodes_[rank].awaited.empty(); });
  return found;
}

std::vector<int> WaitGraph::way_to(int rank) const {
  std::vector<int> way;
  while ((rank = needed_by_[rank]) != origin_) way.push_back(rank);
  std::ranges::reverse(way);
  return way;
}

// A depth-first search.
std::vector<int> WaitGraph::cycle() const {
  enum class Visit : std::uint8_t { none, open, over };
  std::vector<Visit> visits(nodes_.size());
  std::vector<std::size_t> tried(nodes_.size());
  std::vector<int> path{origin_};
  while (!path.empty()) {
    const int rank = path.back();
    const std::vector<int>& awaited = nodes_[rank].awaited;
    visits[rank] = tried[rank] < awaited.size() ? Visit::open : Visit::over;
    if (visits[rank] == Visit::over) {
      path.pop_back();
    } else if (const int peer = awaited[tried[rank]++]; peer != profile::any_rank) {
      if (visits[peer] == Visit::open) return {std::ranges::find(path, peer), path.end()};
      if (visits[peer] == Visit::none) path.push_back(peer);
    }
  }
  return {};
}

bool WaitGraph::is_hopeless() const {
  const auto is_blocked = [&](int rank) { return nodes_[rank].is_blocked; };
  return is_blocked(origin_) && std::ranges::all_of(needed_, is_blocked);
}

}  // namespace copse::observe
