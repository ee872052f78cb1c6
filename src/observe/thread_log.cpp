#include "observe/thread_log.hpp"

#include <algorithm>

namespace copse::observe {
namespace {

std::atomic<std::uint64_t> thread_logs_made{0};  // orders nothing

}  // namespace

void ThreadLog::note_collective(Clock::duration time, std::optional<int> awaited) {
  ++collectives_;
  collectives_time_ += time;
  if (awaited && is_counting())
    ledger_->sums_of(*awaited).awaited_nanoseconds.add(time / std::chrono::nanoseconds(1));
}

std::optional<ThreadCall> ThreadLog::current() const {
  constexpr auto relaxed = std::memory_order_relaxed;
  const std::uint64_t steps = steps_.load(std::memory_order_acquire);
  if (steps % 2 == 0) return {};
  ThreadCall copy{
      {this, steps}, {function_.load(relaxed), site_.load(relaxed)}, is_watched_.load(relaxed)};
  for (const auto& [peer, tag, context, is_send] :
       std::span(envelopes_).first(envelope_count_.load(relaxed)))
    copy.envelopes.push_back(
        {peer.load(relaxed), tag.load(relaxed), context.load(relaxed), is_send.load(relaxed)});
  copy.needs_more = needs_more_.load(relaxed);
  return copy;
}

constinit thread_local ThreadLogs::Own ThreadLogs::own_{};

ThreadLogs::ThreadLogs(profile::Profile& profile, bool is_profiling, profile::Timeline* timeline)
    : serial_(thread_logs_made.fetch_add(1, std::memory_order_relaxed) + 1),
      profile_(profile),
      is_profiling_(is_profiling),
      timeline_(timeline),
      fresh_sampler_(timeline == nullptr ? PollSampler::for_this_clock() : PollSampler()) {}

ThreadLogs::~ThreadLogs() {
  for (const auto& log : logs_) log->is_closed_.store(true, std::memory_order_relaxed);
}

// A thread may still call the MPI after its lease has ended, from a later destructor or an exit
// handler. It then keeps the log that it takes.
ThreadLog& ThreadLogs::take() {
  static thread_local bool has_lease_ended = false;
  struct Lease : Immovable {
    ~Lease() {
      has_lease_ended = true;
      own_ = {};
      if (log) log->is_taken_.store(false, std::memory_order_release);
    }
    std::shared_ptr<ThreadLog> log;
  };

  const std::scoped_lock lock(mutex_);
  auto free = std::ranges::find_if(logs_, [](const auto& log) {
    return !log->is_taken_.exchange(true, std::memory_order_acquire);
  });
  if (free == logs_.end()) {
    auto log = std::make_shared<ThreadLog>();
    log->polls_ = fresh_sampler_;
    log->profile_ = &profile_;
    log->timeline_ = timeline_;
    if (is_profiling_) log->ledger_ = profile_.add_thread();
    free = logs_.insert(free, std::move(log));
  }
  if (!has_lease_ended) {
    static thread_local Lease lease;
    lease.log = *free;
  }
  own_ = {serial_, free->get()};
  return **free;
}

std::vector<ThreadCall> ThreadLogs::current_calls() const {
  const std::scoped_lock lock(mutex_);
  std::vector<ThreadCall> calls;
  for (const auto& log : logs_) {
    if (std::optional<ThreadCall> call = log->current()) calls.push_back(std::move(*call));
  }
  return calls;
}

}  // namespace copse::observe
