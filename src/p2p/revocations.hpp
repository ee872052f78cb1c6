#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <unordered_map>

#include "base/error.hpp"

namespace copse::p2p {

// A collective has failed on some rank, which is now out of step with the others. So that call and
// all later ones in its context must fail on every rank.
struct Revocation {
  std::uint64_t context;
  std::uint64_t first_call;
  Error cause;
};

// The revocations that a rank has made or heard of. Thread-safe.
class Revocations {
 public:
  // False if the context is already revoked from that call or an earlier one.
  bool add(const Revocation& revocation) {
    const std::scoped_lock lock(mutex_);
    const auto [known, is_new] = by_context_.try_emplace(revocation.context, revocation);
    if (!is_new && known->second.first_call <= revocation.first_call) return false;
    known->second = revocation;
    has_any_.store(true, std::memory_order_relaxed);
    return true;
  }

  // Whether all calls of the context are revoked.
  bool covers(std::uint64_t context) const {
    const std::scoped_lock lock(mutex_);
    const auto known = by_context_.find(context);
    return known != by_context_.end() && known->second.first_call == 0;
  }

  void throw_if_revoked(std::uint64_t context, std::uint64_t call) const {
    if (has_any_.load(std::memory_order_relaxed)) look_up(context, call);
  }

 private:
  [[gnu::cold, gnu::noinline]] void look_up(std::uint64_t context, std::uint64_t call) const {
    const std::scoped_lock lock(mutex_);
    const auto known = by_context_.find(context);
    if (known != by_context_.end() && known->second.first_call <= call)
      throw Error(known->second.cause);
  }

  std::atomic<bool> has_any_{false};  // only a hint that spares the lock
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Revocation> by_context_;
};

}  // namespace copse::p2p
