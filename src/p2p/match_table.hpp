#pragma once

#include <cstdint>
#include <list>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "copse/arithmetic.hpp"
#include "p2p/tag.hpp"

namespace copse::p2p {

struct MatchKey {
  int peer = 0;
  Tag tag;
  std::uint32_t serial = 0;

  bool operator==(const MatchKey&) const = default;
};

// A queue for each key. push() and pop() take constant time however much is pending, and with a
// pooling memory resource neither allocates in the steady state.
template <class T>
class MatchTable {
 public:
  explicit MatchTable(std::pmr::memory_resource* memory) : queues_(memory) {}

  std::size_t size() const { return size_; }

  void push(const MatchKey& key, T value) {
    ++size_;
    if (!oldest_ && queues_.empty()) {
      oldest_.emplace(key, std::move(value));
    } else {
      queues_[key].push_back(std::move(value));
    }
  }

  // The oldest value with this key.
  std::optional<T> pop(const MatchKey& key) {
    if (oldest_ && oldest_->first == key) {
      std::optional<T> value(std::move(oldest_->second));
      oldest_.reset();
      --size_;
      return value;
    }
    if (queues_.empty()) return {};
    const auto found = queues_.find(key);
    if (found == queues_.end()) return {};
    std::optional<T> value(std::move(found->second.front()));
    found->second.pop_front();
    if (found->second.empty()) queues_.erase(found);
    --size_;
    return value;
  }

  std::vector<T> take_all() {
    std::vector<T> values;
    if (const auto oldest = std::exchange(oldest_, {})) values.push_back(oldest->second);
    for (const auto& [key, queue] : queues_)
      values.insert(values.end(), queue.begin(), queue.end());
    queues_.clear();
    size_ = 0;
    return values;
  }

  // The peer of some key for which is_wanted(tag, oldest value). The cost is linear in the number
  // of keys.
  std::optional<int> find_peer(auto is_wanted) const {
    if (oldest_ && is_wanted(oldest_->first.tag, oldest_->second)) return oldest_->first.peer;
    for (const auto& [key, queue] : queues_) {
      if (is_wanted(key.tag, queue.front())) return key.peer;
    }
    return {};
  }

 private:
  struct Hash {
    std::size_t operator()(const MatchKey& key) const noexcept {
      const std::uint64_t sender =
          std::uint64_t{key.serial} << 32 | static_cast<unsigned>(key.peer);
      return mix(mix(key.tag.context(), sender), key.tag.label());
    }
  };

  // A short collective has one message pending at a time, and then needs no hashing.
  std::optional<std::pair<MatchKey, T>> oldest_;
  std::pmr::unordered_map<MatchKey, std::pmr::list<T>, Hash> queues_;
  std::size_t size_ = 0;
};

}  // namespace copse::p2p
