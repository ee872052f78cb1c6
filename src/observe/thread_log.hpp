// What each thread does in the MPI calls that are no collectives, kept so that the watchdog can
// tell.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "observe/poll_sampler.hpp"
#include "profile/ledger.hpp"
#include "profile/trace.hpp"

namespace copse::observe {

// A message that a call needs.
struct Envelope {
  static constexpr int unknown_rank = profile::any_rank - 1;
  static constexpr int any_tag = -1;

  int peer = unknown_rank;  // a rank of the job, or any_rank
  int tag = any_tag;
  std::uint64_t context = 0;  // of its communicator, if the peer is not unknown
  bool is_send = false;

  // Whether this send of `sender`'s is one for that receive of its peer's.
  bool meets(int sender, const Envelope& receive) const {
    return is_send && !receive.is_send && context == receive.context &&
           (receive.peer == sender || receive.peer == profile::any_rank) &&
           (receive.tag == tag || receive.tag == any_tag);
  }
};

// A copy of what a log knows about its thread's current call.
struct ThreadCall {
  std::pair<const void*, std::uint64_t> id;  // no other call has it
  profile::ThreadLedger::Call call;
  bool is_watched = false;
  std::vector<Envelope> envelopes{};
  bool needs_more = false;  // than those, such as a collective's request
};

class TimedCall;

// But for current(), only its thread uses it.
class ThreadLog : Immovable {
 public:
  static constexpr std::size_t most_envelopes = 32;

  // Whether a function with this frame has been called from within a timed call. An error handler
  // may have left that call by longjmp, which shows once the stack is no deeper than it was.
  bool is_in_call(const void* frame) const {
    return outer_frame_ != nullptr && std::less<>()(frame, outer_frame_);
  }
  // Null outside a timed call.
  const profile::ThreadLedger::Call* call() const {
    return outer_frame_ != nullptr ? &call_ : nullptr;
  }

  // If so, this Test or Iprobe is not to be timed.
  bool skips_poll() { return polls_.skips(); }

  // Keeps a collective's time out of any call that it runs in, such as a Wait. `awaited` is the
  // rank that it has needed, unless its waiting is measured.
  void note_collective(Clock::duration time, std::optional<int> awaited);

  // Any thread may call it.
  std::optional<ThreadCall> current() const;

 private:
  friend class ThreadLogs;
  friend TimedCall;

  struct SharedEnvelope {
    std::atomic<int> peer;
    std::atomic<int> tag;
    std::atomic<std::uint64_t> context;
    std::atomic<bool> is_send;
  };

  bool is_counting() const {
    return ledger_ != nullptr && !is_closed_.load(std::memory_order_relaxed) &&
           !profile_->is_paused();
  }

  PollSampler polls_;
  const void* outer_frame_ = nullptr;
  profile::ThreadLedger::Call call_;
  std::uint64_t collectives_ = 0;
  Clock::duration collectives_time_{};
  const profile::Profile* profile_ = nullptr;
  std::shared_ptr<profile::ThreadLedger> ledger_;  // null without a profile
  profile::Timeline* timeline_ = nullptr;
  std::atomic<bool> is_closed_{false};  // the profile and the timeline are gone. It orders nothing
  std::atomic<bool> is_taken_{true};    // a thread that ends releases the log to the next

  // Odd during a call. The store on entry releases the members below. A reader may see those of the
  // next call, but not on a thread that is stuck.
  std::atomic<std::uint64_t> steps_{0};
  std::atomic<const char*> function_{nullptr};
  std::atomic<const void*> site_{nullptr};
  std::atomic<bool> is_watched_{false};
  std::atomic<bool> needs_more_{false};
  std::atomic<std::size_t> envelope_count_{0};
  std::array<SharedEnvelope, most_envelopes> envelopes_{};
};

// The logs of a process. A thread that has ended leaves its log to a later one. Thread-safe.
class ThreadLogs : Immovable {
 public:
  // `timeline` may be null.
  ThreadLogs(profile::Profile& profile, bool is_profiling, profile::Timeline* timeline);
  ~ThreadLogs();

  ThreadLog& own() {
    ThreadLog* const log = own_if_any();
    return log != nullptr ? *log : take();
  }
  ThreadLog* own_if_any() const { return own_.serial == serial_ ? own_.log : nullptr; }

  std::vector<ThreadCall> current_calls() const;

  // Whether another thread may call the MPI while one is stuck in it.
  void allow_concurrency() { is_concurrent_.store(true, std::memory_order_relaxed); }
  bool is_concurrent() const { return is_concurrent_.load(std::memory_order_relaxed); }

 private:
  struct Own {
    std::uint64_t serial;  // of the ThreadLogs
    ThreadLog* log;
  };

  ThreadLog& take();

  static constinit thread_local Own own_;

  std::uint64_t serial_;
  profile::Profile& profile_;
  bool is_profiling_;
  profile::Timeline* timeline_;
  PollSampler fresh_sampler_;
  std::atomic<bool> is_concurrent_{false};  // orders nothing
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<ThreadLog>> logs_;
};

}  // namespace copse::observe
