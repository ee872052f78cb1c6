#pragma once

#include <algorithm>
#include <map>
#include <numeric>
#include <span>
#include <vector>

namespace copse {

// Which ranks of a communicator share a node. Nodes are numbered in the order of their first ranks.
class Nodes {
 public:
  // Ranks with equal labels share a node.
  explicit Nodes(std::span<const int> labels) : places_(labels.size()), by_node_(labels.size()) {
    std::map<int, int> numbers;
    nodes_.reserve(labels.size());
    for (const int label : labels) {
      const int node = numbers.try_emplace(label, numbers.size()).first->second;
      starts_.resize(numbers.size() + 1);
      places_[nodes_.size()] = starts_[node + 1]++;
      nodes_.push_back(node);
    }
    std::vector<int> runs(numbers.size());
    for (std::size_t rank = 0; rank < nodes_.size(); ++rank) {
      if (rank == 0 || nodes_[rank] != nodes_[rank - 1]) ++runs[nodes_[rank]];
    }
    most_runs_ = std::ranges::max(runs);
    largest_ = std::ranges::max(starts_);
    smallest_ = std::ranges::min(std::span(starts_).subspan(1));
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int rank = 0; rank < std::ssize(labels); ++rank) {
      by_node_[start(node_of(rank)) + place_of(rank)] = rank;
    }
  }

  int count() const { return static_cast<int>(starts_.size()) - 1; }
  int largest() const { return largest_; }
  int smallest() const { return smallest_; }
  // The most runs of consecutive ranks that a node has: 1 where ranks are placed in blocks.
  int most_runs() const { return most_runs_; }

  int node_of(int rank) const { return nodes_[rank]; }
  // Among the members of its node.
  int place_of(int rank) const { return places_[rank]; }

  // All ranks, node after node, and where each node starts among them.
  std::span<const int> by_node() const { return by_node_; }
  int start(int node) const { return starts_[node]; }
  int size(int node) const { return start(node + 1) - start(node); }
  int member(int node, int place) const { return by_node_[start(node) + place]; }

 private:
  std::vector<int> nodes_;
  std::vector<int> places_;
  std::vector<int> by_node_;
  std::vector<int> starts_;
  int largest_ = 0;
  int smallest_ = 0;
  int most_runs_ = 0;
};

}  // namespace copse
