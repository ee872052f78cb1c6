#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "copse/collective.hpp"
#include "copse/request.hpp"

namespace copse {

namespace api {
class Comm;
class Prepared;
}  // namespace api

// Not -1, which is more often a mistake.
constexpr int any_source = std::numeric_limits<int>::min();
constexpr int max_tag = std::numeric_limits<std::int32_t>::max();

// The tags that a receive takes: those that equal `tag` in the bits of `mask`.
struct Tags {
  constexpr Tags(int given, std::uint32_t bits = max_tag)  // NOLINT(google-explicit-constructor)
      : tag(given), mask(bits) {}

  int tag;
  std::uint32_t mask;
};

constexpr Tags any_tag(0, 0);

struct SendMode {
  // Up to 255. While a link is busy, a message overtakes those with lower priorities and other
  // tags.
  int priority = 0;
  bool synchronous = false;  // the send is not done until a receive has taken it
};

// A collective that is checked and set up once. Ranks may start it in any order with others.
class Persistent {
 public:
  Persistent() = default;
  explicit Persistent(std::shared_ptr<api::Prepared> prepared) : prepared_(std::move(prepared)) {}

  // Once the last start has ended.
  [[nodiscard]] Request start(Notifier notifier = {}) const;

 private:
  std::shared_ptr<api::Prepared> prepared_;
};

template <class T>
struct Gathered {
  std::vector<T> values;
  Counts counts;
};

// An ordered set of ranks, whose messages and collectives meet no others. Copies of it are the same
// communicator, which lasts until the last copy and the last operation have ended.
//
// Any threads may use its messages at once. Its members make collective calls in the same order,
// and so from one thread at a time.
class Communicator {
 public:
  Communicator() = default;
  explicit Communicator(std::shared_ptr<api::Comm> comm) : comm_(std::move(comm)) {}

  explicit operator bool() const { return comm_ != nullptr; }

  int rank() const;
  int size() const;
  // Those that share memory with this rank, and itself.
  std::vector<int> local_ranks() const;
  // For the profile.
  void set_name(std::string name) const;

  // Collective, but it waits for nobody.
  Communicator duplicate() const;
  // Collective. Ranks of one colour make a communicator, in the order of their keys and then of
  // their ranks. One with a negative colour gets an empty handle.
  Communicator split(int colour, int key = 0) const;
  // Only these ranks call it, all with the same list. It waits for nobody.
  Communicator from_group(std::span<const int> ranks) const;

  // Collectives

  void run(const Collective& collective) const;
  [[nodiscard]] Request start(const Collective& collective, Notifier notifier = {}) const;
  [[nodiscard]] Persistent prepare(const Collective& collective) const;

  // Finds out how much each rank has, and gathers it on all.
  template <PlainRange R, class T = std::ranges::range_value_t<R>>
  [[gnu::always_inline]] Gathered<T> allgatherv(const R& own) const {
    const std::size_t count = std::ranges::size(own);
    Counts counts(size());
    run(allgather(one(count), counts));
    std::vector<T> values(std::accumulate(counts.begin(), counts.end(), std::size_t{0}));
    run(copse::allgatherv(own, values, counts));
    return {std::move(values), std::move(counts)};
  }

  // Two ways to keep other ranks from waiting for this one. Their collectives then fail with
  // Fault::revoked and the `reason`. The first spares the collectives that this rank has called.
  // The second does not, and any thread may call it.
  void leave(const std::string& reason) const;
  void revoke(const std::string& reason) const;

  // Messages. A send is done when its memory may be used again, which may not be before the receive
  // has been posted.

  void send(int rank, int tag, const Input& data, SendMode mode = {}) const;
  Status receive(int source, Tags tags, const Output& data) const;

  [[nodiscard]] Request start_send(int rank, int tag, const Input& data, SendMode mode = {},
                                   Notifier notifier = {}) const;
  [[nodiscard]] Request start_receive(int source, Tags tags, const Output& data,
                                      Notifier notifier = {}) const;

  // Of the message that a receive would get. The first polls once, and the second waits.
  std::optional<Status> try_probe(int source, Tags tags) const;
  Status probe(int source, Tags tags) const;

  // A send to each of these ranks, some of which pass it on for the others. It keeps no order with
  // any other message, and cannot be synchronous.
  [[nodiscard]] Request multicast(std::span<const int> ranks, int tag, const Input& data,
                                  SendMode mode = {}, Notifier notifier = {}) const;

  // Signals. Each post releases one wait, which then sees all that its poster had put before.

  void post(int rank, int tag) const;
  Status wait(int source = any_source, Tags tags = any_tag) const;
  [[nodiscard]] Request start_wait(int source = any_source, Tags tags = any_tag,
                                   Notifier notifier = {}) const;

 private:
  friend class Halo;
  friend class Offload;

  // Throws unless the handle can be used.
  api::Comm& comm() const;

  std::shared_ptr<api::Comm> comm_;
};

}  // namespace copse
