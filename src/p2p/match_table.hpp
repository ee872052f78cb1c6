#pragma once

#include <cstdint>
#include <list>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <utility>

#include "copse/arithmetic.hpp"
#include "p2p/transfer.hpp"

namespace copse::p2p {

struct MatchKey {
  int peer = 0;
  Tag tag;
  std::uint32_t serial = 0;

  bool operator==(const MatchKey&) const = default;
};

// A queue for each key. Both operations take constant time however much is pending, and with a
// pooling memory resource neither allocates in the steady state.
template <class T>
class MatchTable {
 public:
  explicit MatchTable(std::pmr::memory_resource* memory) : queues_(memory) {}

  void push(const MatchKey& key, T value) {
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
      return value;
    }
    if (queues_.empty()) return {};
    const auto found = queues_.find(key);
    if (found == queues_.end()) return {};
    std::optional<T> value(std::move(found->second.front()));
    found->second.pop_front();
    if (found->second.empty()) queues_.erase(found);
    return value;
  }

  // The peer of some key with this tag. Unlike the others, it looks through all.
  std::optional<int> find_peer(Tag tag) const {
    if (oldest_ && oldest_->first.tag == tag) return oldest_->first.peer;
    for (const auto& [key, queue] : queues_) {
      if (key.tag == tag) return key.peer;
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
};

}  // namespace copse::p2p
