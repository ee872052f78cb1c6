#pragma once

#include <span>
#include <vector>

#include "copse/data.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::halo {

// How the ranks talk while they make a plan. All make the same calls.
class Parley : Immovable {
 public:
  // All give one `context`, a new one.
  Parley(runtime::Runtime& runtime, runtime::Dispatcher& dispatcher, std::uint64_t context);

  runtime::Runtime& runtime() const { return runtime_; }
  const coll::Group& group() const { return *dispatcher_.group(); }
  std::uint64_t context() const { return context_; }

  const p2p::Bootstrap& all() const { return all_; }

  // Gives each peer its value, and returns theirs. Each of them has this rank among its own.
  template <Plain T>
  std::vector<T> trade(std::span<const int> peers, const std::vector<T>& own) {
    std::vector<T> theirs(own.size());
    trade_bytes(peers, {own.data(), own.size() * sizeof(T)},
                {theirs.data(), own.size() * sizeof(T)}, sizeof(T));
    return theirs;
  }

 private:
  void trade_bytes(std::span<const int> peers, const datav::View& own, const datav::View& theirs,
                   std::size_t each_bytes);

  runtime::Runtime& runtime_;
  runtime::Dispatcher& dispatcher_;
  std::uint64_t context_;
  p2p::Bootstrap all_;
  std::uint64_t trades_ = 0;
};

}  // namespace copse::halo
