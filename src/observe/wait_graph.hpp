#pragma once

#include <vector>

namespace copse::observe {

// Who waits for whom, as seen from one rank that is stuck.
class WaitGraph {
 public:
  struct Node {
    std::vector<int> awaited{};  // it may have any_rank. Empty if the rank waits for no message
    bool is_blocked = false;     // it can do nothing until another rank has done something
  };

  // `nodes` has one for each rank of the job.
  WaitGraph(std::vector<Node> nodes, int origin);

  // The ranks that the origin needs, directly or through others, the nearest first.
  const std::vector<int>& needed() const { return needed_; }
  // Those of them that wait for no message, and so hold the others up.
  std::vector<int> ends() const;
  // The ranks between the origin and one that it needs.
  std::vector<int> way_to(int rank) const;
  // Ranks that each name the next, and the last the first. Empty if the origin needs no such ranks.
  std::vector<int> cycle() const;
  // Whether the origin and all that it needs are blocked.
  bool is_hopeless() const;

 private:
  std::vector<Node> nodes_;
  int origin_;
  std::vector<int> needed_;
  std::vector<int> needed_by_;  // for each of those, the rank on the shortest way before it
};

}  // namespace copse::observe
