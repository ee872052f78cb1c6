#pragma once

#include <array>
#include <map>
#include <mutex>

#include "base/immovable.hpp"
#include "copse/profile.hpp"
#include "profile/call_class.hpp"
#include "profile/counter.hpp"
#include "profile/sites.hpp"

namespace copse::profile {

// The statistics of one thread's MPI calls other than collectives, and of the ranks that its calls
// have dealt with. One thread at a time adds to it, and any may read it.
class ThreadLedger : Immovable {
 public:
  struct Call {
    const char* function = nullptr;  // its name in MPI, as a literal
    const void* site = nullptr;
    CallClass call_class{};

    auto operator<=>(const Call&) const = default;
  };
  struct CallSums {
    Counter calls;
    Counter bytes;
    Counter nanoseconds;
  };
  struct PeerSums {
    Counter sent_bytes;
    Counter fetched_bytes;
    Counter awaited_nanoseconds;
  };

  CallSums& sums_of(const Call& call) {
    const auto hash = reinterpret_cast<std::uintptr_t>(call.site) * 0x9e3779b97f4a7c15;
    return find(calls_, call_memos_[hash >> (64 - memo_bits)], call);
  }
  // `rank` is one of the job's, or any_rank.
  PeerSums& sums_of(int rank) {
    const auto hash = static_cast<std::uint32_t>(rank) * 0x9e3779b9U;
    return find(peers_, peer_memos_[hash >> (32 - memo_bits)], rank);
  }

  // `report` is that of this ledger's rank alone.
  void add_to(Report& report, Locator& locator) const;

 private:
  static constexpr int memo_bits = 8;

  template <class Name, class Sums>
  using Memos = std::array<std::pair<const Name, Sums>*, 1 << memo_bits>;

  template <class Name, class Sums>
  Sums& find(std::map<Name, Sums>& map, std::pair<const Name, Sums>*& memo, const Name& key) {
    if (memo == nullptr || memo->first != key) memo = look_up(map, key);
    return memo->second;
  }
  template <class Name, class Sums>
  [[gnu::noinline]] std::pair<const Name, Sums>* look_up(std::map<Name, Sums>& map,
                                                         const Name& key) {
    if (const auto found = map.find(key); found != map.end()) return &*found;
    const std::scoped_lock lock(mutex_);
    return &*map.try_emplace(key).first;
  }

  Memos<Call, CallSums> call_memos_{};
  Memos<int, PeerSums> peer_memos_{};
  mutable std::mutex mutex_;  // held to add a key, and by other threads to read
  std::map<Call, CallSums> calls_;
  std::map<int, PeerSums> peers_;
};

}  // namespace copse::profile
