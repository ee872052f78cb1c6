#pragma once

#include "base/quick_clock.hpp"
#include "observe/thread_log.hpp"

namespace copse::observe {

// One MPI call that is no collective. It is counted when this object ends, unless it has thrown.
class TimedCall : Immovable {
 public:
  enum class Manner : std::uint8_t {
    unwatched,  // it needs no other rank, or cannot be told from a slow disk
    blocking,   // it needs its envelopes' peers, or any rank if it has none. It is watched for
                // stalls
    waiting,    // likewise, but with no envelope it waits for requests that are not known
    polling,    // as `waiting`, but it returns at once, and the log's sampler has chosen it
  };

  // `frame` is that of the function which makes the call.
  TimedCall(ThreadLog& log, const profile::ThreadLedger::Call& call, const void* frame)
      : log_(log) {
    log.call_ = call;
    log.outer_frame_ = frame;
  }
  ~TimedCall();

  // These are due before run(). The second is for what has no envelope.
  void need(const Envelope& envelope);
  void need_more() { needs_more_ = true; }
  void set_class(profile::CallClass call_class) const { log_.call_.call_class = call_class; }

  int run(Manner manner, auto call) {
    begin(manner);
    const int code = call();
    ended_ = QuickClock::now();
    has_ended_ = true;
    return code;
  }

  // These are due after it. Bytes count for the traffic only if `peer` is a rank.
  void count_bytes(std::size_t bytes) { bytes_ += bytes; }
  void count_sent(int peer, std::size_t bytes);
  void count_fetched(int peer, std::size_t bytes);

 private:
  void begin(Manner manner);
  void record();
  void charge_peers(Clock::duration time) const;

  ThreadLog& log_;
  Manner manner_ = Manner::unwatched;
  bool needs_more_ = false;
  bool has_ended_ = false;
  std::size_t envelope_count_ = 0;
  std::size_t bytes_ = 0;
  Clock::time_point began_;
  Clock::time_point ended_;
};

}  // namespace copse::observe
