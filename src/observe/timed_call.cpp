#include "observe/timed_call.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"

namespace copse::observe {
namespace {

std::uint64_t in_nanoseconds(Clock::duration time) { return time / std::chrono::nanoseconds(1); }

}  // namespace

void TimedCall::need(const Envelope& envelope) {
  if (envelope_count_ == ThreadLog::most_envelopes) return need_more();
  auto& [peer, tag, context, is_send] = log_.envelopes_[envelope_count_++];
  peer.store(envelope.peer, std::memory_order_relaxed);
  tag.store(envelope.tag, std::memory_order_relaxed);
  context.store(envelope.context, std::memory_order_relaxed);
  is_send.store(envelope.is_send, std::memory_order_relaxed);
}

void TimedCall::begin(Manner manner) {
  constexpr auto relaxed = std::memory_order_relaxed;
  manner_ = manner;
  log_.collectives_ = 0;
  log_.collectives_time_ = {};
  if (manner != Manner::polling) {
    log_.function_.store(log_.call_.function, relaxed);
    log_.site_.store(log_.call_.site, relaxed);
    log_.is_watched_.store(manner == Manner::blocking || envelope_count_ > 0, relaxed);
    log_.needs_more_.store(needs_more_ || envelope_count_ == 0, relaxed);
    log_.envelope_count_.store(envelope_count_, relaxed);
    log_.steps_.store((log_.steps_.load(relaxed) + 2) | 1, std::memory_order_release);
  }
  began_ = QuickClock::now();
}

TimedCall::~TimedCall() {
  log_.outer_frame_ = nullptr;
  log_.steps_.store((log_.steps_.load(std::memory_order_relaxed) + 1) & ~1UL,
                    std::memory_order_relaxed);
  try {
    if (has_ended_) record();
  } catch (...) {
    notice(Error::current().what());
  }
}

void TimedCall::count_sent(int peer, std::size_t bytes) {
  count_bytes(bytes);
  if (peer >= 0 && log_.is_counting()) log_.ledger_->sums_of(peer).sent_bytes.add(bytes);
}

void TimedCall::count_fetched(int peer, std::size_t bytes) {
  count_bytes(bytes);
  if (peer >= 0 && log_.is_counting()) log_.ledger_->sums_of(peer).fetched_bytes.add(bytes);
}

// A Start, Wait or Test that has dealt only with collectives has been counted as those.
void TimedCall::record() {
  const profile::ThreadLedger::Call& call = log_.call_;
  const bool is_poll = manner_ == Manner::polling;
  PollSampler::Estimate own{1,
                            std::max(ended_ - began_ - log_.collectives_time_, Clock::duration())};
  if (is_poll) own = log_.polls_.weigh(ended_, own.time);
  const bool has_messages = envelope_count_ > 0 || bytes_ > 0;
  if (log_.collectives_ > 0 && !has_messages &&
      call.call_class == profile::CallClass::point_to_point)
    return;
  if (log_.is_closed_.load(std::memory_order_relaxed) || log_.profile_->is_paused()) return;
  if (log_.timeline_ != nullptr) {
    log_.timeline_->add({.site = call.site,
                         .bytes = bytes_,
                         .began = began_,
                         .ended = ended_,
                         .function = call.function,
                         .call_class = call.call_class,
                         .polls = is_poll ? 1U : 0U});
  }
  if (log_.ledger_ == nullptr) return;
  profile::ThreadLedger::CallSums& sums = log_.ledger_->sums_of(call);
  sums.calls.add(own.polls);
  sums.bytes.add(bytes_);
  sums.nanoseconds.add(in_nanoseconds(own.time));
  if (manner_ != Manner::unwatched && call.call_class != profile::CallClass::io)
    charge_peers(own.time);
}

// Which of several peers came last is not known, so each gets an equal share.
void TimedCall::charge_peers(Clock::duration time) const {
  if (envelope_count_ == 0)
    return log_.ledger_->sums_of(profile::any_rank).awaited_nanoseconds.add(in_nanoseconds(time));
  const std::uint64_t share = in_nanoseconds(time) / envelope_count_;
  for (const auto& envelope : std::span(log_.envelopes_).first(envelope_count_)) {
    const int peer = std::max(envelope.peer.load(std::memory_order_relaxed), profile::any_rank);
    log_.ledger_->sums_of(peer).awaited_nanoseconds.add(share);
  }
}

}  // namespace copse::observe
