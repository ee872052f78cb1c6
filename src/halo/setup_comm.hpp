#pragma once

#include <span>
#include <vector>

#include "copse/data.hpp"
#include "runtime/dispatcher.hpp"

namespace copse::halo {

// The communication that setting up a plan needs: allgathers, and exchanges with neighbours. All
// ranks must make the same calls in the same order.
class SetupComm : Immovable {
 public:
  // All ranks give the same `context`, an unused context id.
  SetupComm(runtime::Runtime& runtime, runtime::Dispatcher& dispatcher, std::uint64_t context);

  runtime::Runtime& runtime() const { return runtime_; }
  const coll::Group& group() const { return *dispatcher_.group(); }
  std::uint64_t context() const { return context_; }

  const p2p::Bootstrap& bootstrap() const { return bootstrap_; }

  // Sends `own[i]` to `peers[i]`, and returns what each peer has sent. Each peer must list this
  // rank.
  template <Plain T>
  std::vector<T> sendrecv(std::span<const int> peers, const std::vector<T>& own) {
    std::vector<T> theirs(own.size());
    sendrecv_bytes(peers, {own.data(), own.size() * sizeof(T)},
                   {theirs.data(), own.size() * sizeof(T)}, sizeof(T));
    return theirs;
  }

 private:
  void sendrecv_bytes(std::span<const int> peers, const datav::View& own, const datav::View& theirs,
                      std::size_t each_bytes);

  runtime::Runtime& runtime_;
  runtime::Dispatcher& dispatcher_;
  std::uint64_t context_;
  p2p::Bootstrap bootstrap_;
  std::uint64_t sendrecvs_ = 0;
};

}  // namespace copse::halo
