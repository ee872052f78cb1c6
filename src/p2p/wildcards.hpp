// Matching with wildcards. An operation costs a hash look-up for each distinct pattern in use,
// however many receives or messages are pending.
#pragma once

#include <algorithm>
#include <cstdint>
#include <list>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "copse/arithmetic.hpp"

namespace copse::p2p {

constexpr int any_peer = -1;
constexpr std::uint32_t whole_tag = ~std::uint32_t{0};

// The wildcards of a receive: the tag bits that it compares, and whether any source will do.
struct Pattern {
  std::uint32_t mask = whole_tag;
  bool is_for_anyone = false;

  bool operator==(const Pattern&) const = default;
};

// What a receive asks for or, without wildcards, what a message is.
struct MatchSpec {
  std::uint64_t context = 0;
  int source = any_peer;
  std::uint32_t tag = 0;  // no bit of it is outside the mask
  std::uint32_t mask = whole_tag;

  Pattern pattern() const { return {mask, source == any_peer}; }
  // The one match spec of this pattern that a message fulfils.
  MatchSpec seen_through(Pattern view) const {
    return {context, view.is_for_anyone ? any_peer : source, tag & view.mask, view.mask};
  }
  bool is_fulfilled_by(const MatchSpec& message) const {
    return message.seen_through(pattern()) == *this;
  }

  bool operator==(const MatchSpec&) const = default;
};

// A queue for each match spec.
template <class T>
class Queues {
  using Queue = std::pmr::list<T>;

 public:
  struct Place {
    Queue* queue = nullptr;
    Queue::iterator item{};
  };

  explicit Queues(std::pmr::memory_resource* memory) : queues_(memory) {}

  Place push(const MatchSpec& spec, T value) {
    Queue& queue = queues_[spec];
    return {&queue, queue.insert(queue.end(), std::move(value))};
  }

  // Moves an item here from a list with the same memory, and returns its queue.
  Queue* adopt(const MatchSpec& spec, Queue& from, Queue::iterator item) {
    Queue& queue = queues_[spec];
    queue.splice(queue.end(), from, item);
    return &queue;
  }

  std::optional<Place> oldest(const MatchSpec& spec) {
    const auto found = queues_.find(spec);
    if (found == queues_.end()) return {};
    return Place{&found->second, found->second.begin()};
  }

  void erase(const MatchSpec& spec, Place place) {
    place.queue->erase(place.item);
    if (place.queue->empty()) queues_.erase(spec);
  }

  void for_each(auto visit) const {
    for (const auto& [spec, queue] : queues_) std::ranges::for_each(queue, visit);
  }

 private:
  // Programs count their tags up, and neighbouring tags get neighbouring buckets.
  struct Hash {
    std::size_t operator()(const MatchSpec& spec) const noexcept {
      return mix(spec.context,
                 std::uint64_t{spec.mask} << 32 | static_cast<unsigned>(spec.source)) +
             spec.tag;
    }
  };

  std::pmr::unordered_map<MatchSpec, Queue, Hash> queues_;
};

// Receives that wait for a message. Most are matched in order, so one is indexed only once a
// message has passed it by.
template <class T>
class WaitingReceives {
  struct Entry {
    MatchSpec spec;
    std::uint64_t serial;
    T value;
    std::pmr::list<Entry>* queue = nullptr;  // in the index
  };

 public:
  using Place = std::pmr::list<Entry>::iterator;

  explicit WaitingReceives(std::pmr::memory_resource* memory) : index_(memory), fresh_(memory) {}

  std::size_t size() const { return indexed_ + fresh_.size(); }

  Place push(const MatchSpec& spec, T value) {
    return fresh_.insert(fresh_.end(), {spec, ++last_serial_, std::move(value)});
  }

  T take(Place entry) {
    T value = std::move(entry->value);
    if (entry->queue == nullptr) {
      fresh_.erase(entry);
    } else {
      unindex(entry);
    }
    return value;
  }

  // Removes the oldest receive that `message` matches.
  std::optional<T> pop(const MatchSpec& message) {
    if (indexed_ > 0) {
      if (const std::optional<Place> entry = look_up(message)) return take(*entry);
    }
    for (; !fresh_.empty(); index(fresh_.begin())) {
      if (fresh_.front().spec.is_fulfilled_by(message)) return take(fresh_.begin());
    }
    return {};
  }

  std::vector<T> all() const {
    std::vector<T> values;
    const auto add = [&](const Entry& entry) { values.push_back(entry.value); };
    index_.for_each(add);
    std::ranges::for_each(fresh_, add);
    return values;
  }

 private:
  struct Use {
    Pattern pattern;
    std::size_t receives = 0;
  };

  [[gnu::noinline]] void index(Place entry) {
    const Pattern pattern = entry->spec.pattern();
    const auto use = std::ranges::find(uses_, pattern, &Use::pattern);
    ++(use != uses_.end() ? *use : uses_.emplace_back(Use{pattern})).receives;
    ++indexed_;
    entry->queue = index_.adopt(entry->spec, fresh_, entry);
  }

  [[gnu::noinline]] void unindex(Place entry) {
    const MatchSpec spec = entry->spec;
    index_.erase(spec, {entry->queue, entry});
    --indexed_;
    const auto use = std::ranges::find(uses_, spec.pattern(), &Use::pattern);
    if (--use->receives == 0) uses_.erase(use);
  }

  [[gnu::noinline]] std::optional<Place> look_up(const MatchSpec& message) {
    std::optional<Place> oldest;
    for (const Use& use : uses_) {
      const auto place = index_.oldest(message.seen_through(use.pattern));
      if (place && (!oldest || place->item->serial < (*oldest)->serial)) oldest = place->item;
    }
    return oldest;
  }

  Queues<Entry> index_;
  std::vector<Use> uses_;  // of the patterns in the index
  std::size_t indexed_ = 0;
  std::pmr::list<Entry> fresh_;  // not indexed: younger than all in the index, the oldest first
  std::uint64_t last_serial_ = 0;
};

// The unexpected messages. Most are taken in order. Once a receive skips the oldest, all are
// indexed by that receive's pattern, until none is left.
template <class T>
class WaitingMessages {
 public:
  explicit WaitingMessages(std::pmr::memory_resource* memory) : entries_(memory), index_(memory) {}

  bool empty() const { return entries_.empty(); }

  void push(const MatchSpec& message, T value) {
    entries_.push_back({message, std::move(value), Places(entries_.get_allocator())});
    for (const Pattern pattern : patterns_) index(std::prev(entries_.end()), pattern);
  }

  // The oldest message that matches `spec`, or null.
  const T* find(const MatchSpec& spec) {
    const auto found = locate(spec);
    return found != entries_.end() ? &found->value : nullptr;
  }
  std::optional<T> pop(const MatchSpec& spec) { return take(locate(spec)); }
  std::optional<T> pop_oldest() { return take(entries_.begin()); }

 private:
  struct Entry;
  using Position = std::pmr::list<Entry>::iterator;
  using Places = std::pmr::vector<typename Queues<Position>::Place>;

  struct Entry {
    MatchSpec message;
    T value;
    Places places;  // in the index, for each pattern
  };

  void index(Position entry, Pattern pattern) {
    entry->places.push_back(index_.push(entry->message.seen_through(pattern), entry));
  }

  Position locate(const MatchSpec& spec) {
    if (empty() || spec.is_fulfilled_by(entries_.front().message)) return entries_.begin();
    const Pattern pattern = spec.pattern();
    if (std::ranges::find(patterns_, pattern) == patterns_.end()) {
      patterns_.push_back(pattern);
      for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) index(entry, pattern);
    }
    const auto place = index_.oldest(spec);
    return place ? *place->item : entries_.end();
  }

  std::optional<T> take(Position entry) {
    if (entry == entries_.end()) return {};
    for (std::size_t i = 0; i < patterns_.size(); ++i)
      index_.erase(entry->message.seen_through(patterns_[i]), entry->places[i]);
    std::optional<T> value(std::move(entry->value));
    entries_.erase(entry);
    if (entries_.empty()) patterns_.clear();
    return value;
  }

  std::pmr::list<Entry> entries_;  // the oldest first
  std::vector<Pattern> patterns_;
  Queues<Position> index_;
};

}  // namespace copse::p2p
