// Call statistics: a Ledger for each communicator, and a Profile for the process.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/clock.hpp"
#include "base/immovable.hpp"
#include "base/machine.hpp"
#include "copse/profile.hpp"
#include "profile/counter.hpp"
#include "profile/label.hpp"
#include "profile/thread_ledger.hpp"

namespace copse::profile {

// The largest power of 4 that is at most `bytes`, or 0.
constexpr std::uint64_t size_class(std::size_t bytes) {
  return bytes == 0 ? 0 : std::uint64_t{1} << ((std::bit_width(bytes) - 1) & ~1U);
}

// Calls with the same key are counted in one entry.
struct EntryKey {
  Label label;
  const void* site = nullptr;  // see stacks.hpp
  std::uint64_t size_class = 0;

  auto operator<=>(const EntryKey&) const = default;
};

struct Entry {
  // A communicator has one blocking call at a time, but any thread may start or wait for a request.
  void count(std::uint64_t call_count, std::size_t call_bytes, int ranks, Clock::duration time) {
    const auto add_with = [&](auto add) {
      (calls.*add)(call_count);
      (bytes.*add)(call_count * call_bytes);
      (participants.*add)(call_count * ranks);
      (nanoseconds.*add)(time / std::chrono::nanoseconds(1));
    };
    entry_key.label.form == Form::blocking ? add_with(&Counter::add)
                                           : add_with(&Counter::add_shared);
  }

  EntryKey entry_key;
  Counter calls;
  Counter bytes;
  Counter participants;
  Counter nanoseconds;
  // Added under the ledger's lock, once the ranks have compared their durations.
  Counter compared_calls;
  Counter compared_nanoseconds;
  Counter wait_nanoseconds;
  Counter last_calls;
  Counter delay_nanoseconds;
};

class Ledger;

// The figures of one process. Thread-safe.
class Profile : Immovable {
 public:
  explicit Profile(int rank = 0, int ranks = 1, Network network = {}, std::string unseen = {},
                   JobInfo job = {})
      : rank_(rank),
        ranks_(ranks),
        network_(std::move(network)),
        unseen_(std::move(unseen)),
        job_(std::move(job)) {}
  ~Profile();

  // Makes this the profile that profile::current() reads.
  void make_current();

  std::shared_ptr<ThreadLedger> add_thread();

  // This rank's figures so far. The report's call sites have not been looked up in the symbols.
  Report report() const;

  // Stops the run's clock, or starts it again. Callers must record nothing during a pause.
  void pause(bool is_paused);
  bool is_paused() const { return is_paused_.load(std::memory_order_relaxed); }

  // Freed communicators beyond this many are counted together, so that memory stays bounded. There
  // is as much room again for those that the program has named.
  static constexpr std::size_t most_freed_communicators = 100;

 private:
  friend Ledger;
  // Of the communicators that have one name.
  struct Sums {
    std::map<EntryKey, Block> blocks;
    ThreadLedger::Call origin;
  };

  void add_entries(Sums& sums, const Ledger& ledger) const;
  static void add_communicator(Report& report, const std::string& name, const Sums& sums,
                               Locator& locator);
  static void add_origins(Report& report, const std::map<std::string, Sums>& all, Locator& locator);

  int rank_;
  int ranks_;
  Network network_;
  std::string unseen_;
  JobInfo job_;
  Clock::time_point began_ = Clock::now();
  double queued_seconds_before_ = queued_seconds();
  std::atomic<bool> is_paused_{false};  // orders nothing
  mutable std::mutex mutex_;            // taken before any ledger's
  Clock::duration time_before_pause_{};
  Clock::time_point resumed_ = began_;
  std::unordered_set<const Ledger*> open_;
  std::map<std::string, Sums> closed_;
  std::vector<std::shared_ptr<const ThreadLedger>> threads_;
};

// The call statistics of one communicator. They pass to the profile when the ledger is destroyed.
class Ledger : Immovable {
 public:
  // Ledgers with the same name are merged. A name that begins with '#' was not given by the
  // program.
  Ledger(Profile& profile, std::string name);
  ~Ledger();

  void rename(std::string name);
  // The call that has made the communicator.
  void set_origin(const ThreadLedger::Call& origin);

  // Finds a call's entry through a cache, for one thread at a time. The entry lasts as long as the
  // ledger.
  [[gnu::always_inline]] Entry& entry(const Label& label, const void* site, std::size_t bytes) {
    const std::uint64_t size = size_class(bytes);
    const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(site) + 3 * std::bit_width(size);
    Entry*& memo = memos_[hash * 0x9e3779b97f4a7c15 >> (64 - memo_bits)];
    const bool is_known = memo != nullptr && memo->entry_key.site == site &&
                          memo->entry_key.size_class == size &&
                          is_identical(memo->entry_key.label, label);
    if (!is_known) memo = &find({label, site, size});
    return *memo;
  }

  // find() and record() take the lock, so they are slower than entry(), but any thread may call
  // them.
  Entry& find(const EntryKey& entry_key);
  void record(const Label& label, const void* site, std::size_t bytes, int ranks,
              Clock::duration time);

  [[nodiscard]] std::unique_lock<std::mutex> lock() const { return std::unique_lock(mutex_); }

 private:
  friend Profile;
  static constexpr int memo_bits = 6;

  // Compares the strings' addresses and not their text, so it may miss an equal label.
  static bool is_identical(const Label& a, const Label& b) {
    return a.op == b.op && a.form == b.form && a.algorithm.data() == b.algorithm.data() &&
           is_same_text(a.declined, b.declined) && is_same_text(a.reason, b.reason);
  }
  static bool is_same_text(std::string_view a, std::string_view b) {
    return a.size() == b.size() && (a.empty() || a.data() == b.data());
  }

  Profile& profile_;
  std::array<Entry*, 1 << memo_bits> memos_{};
  mutable std::mutex mutex_;
  std::string name_;
  ThreadLedger::Call origin_;
  std::map<EntryKey, Entry> entries_;
};

}  // namespace copse::profile
