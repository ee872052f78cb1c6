#pragma once

#include <span>
#include <vector>

#include "coll/communicator.hpp"
#include "copse/data.hpp"

namespace copse::halo {

// How the ranks talk while they make a plan. All make the same calls.
class Parley : Pinned {
 public:
  // All give one `context`, a new one.
  Parley(coll::Engine& engine, coll::Communicator& communicator, std::uint64_t context);

  coll::Engine& engine() const { return engine_; }
  const coll::Team& team() const { return *communicator_.team(); }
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

  coll::Engine& engine_;
  coll::Communicator& communicator_;
  std::uint64_t context_;
  p2p::Bootstrap all_;
  std::uint64_t trades_ = 0;
};

}  // namespace copse::halo
