#include "coll/shared_steps.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/foreign_memory.hpp"
#include "base/machine.hpp"
#include "coll/canonical_fold.hpp"

namespace copse::coll {

static_assert(most_published_bytes <= node::Channel::most_bytes);

[[gnu::flatten]] bool SharedSteps::attempt(int round, Steps& steps, std::size_t position) {
  const Step& step = steps.all()[position];
  round_ = round;
  if ((step.kind == Step::Kind::publish || step.touches_publication()) &&
      !reserve_for(steps.all().subspan(position))) {
    return false;
  }
  switch (step.kind) {
    case Step::Kind::publish: publish(step.peers); return true;
    case Step::Kind::read: return read(step);
    case Step::Kind::reduce_from: return reduce_from(step);
    case Step::Kind::lend: return lend(step);
    case Step::Kind::pull: return pull(step, steps);
    case Step::Kind::take_back: return take_back(step, steps);
    default: work(step); return true;
  }
}

void SharedSteps::require_peer() const {
  if (awaited_place_ >= 0) turn_.require_publication(awaited_place_, awaited_round_);
}

bool SharedSteps::reserve(std::size_t bytes) {
  if (bytes > most_published_bytes) {
    fail(Fault::argument, "a schedule publishes {} bytes in one round, and may publish at most {}",
         bytes, most_published_bytes);
  }
  publication_ = turn_.reserve(round_, bytes);
  if (publication_ != nullptr) reserved_round_ = round_;
  return publication_ != nullptr;
}

bool SharedSteps::reserve_for(std::span<const Step> rest_of_round) {
  if (reserved_round_ == round_) return true;
  std::size_t bytes = 0;
  for (const Step& step : rest_of_round) {
    if (step.kind == Step::Kind::publish) break;
    if (step.into.buffer == Buffer::shared)
      bytes = std::max(bytes, step.into.run.offset_bytes + step.into.run.bytes);
  }
  return reserve(bytes);
}

void SharedSteps::publish(Ranks readers) {
  node::Channel& channel = turn_.channel();
  if (std::exchange(published_round_, round_) != round_) turn_.publish(round_);
  if (std::ssize(readers) == channel.size()) {
    channel.add_all_readers();
  } else {
    for (const int reader : readers) channel.add_reader(place_of(reader));
  }
}

// Null until the peer has published.
std::byte* SharedSteps::find(int peer, const Source& source) {
  const int round = round_ - (source.is_previous ? 1 : 0);
  turn_.finish_rounds_before(round);
  std::byte* const data = turn_.look(place_of(peer), round);
  awaited_place_ = data == nullptr ? place_of(peer) : -1;
  awaited_round_ = round;
  return data != nullptr ? data + source.offset_bytes : nullptr;
}

datav::View SharedSteps::view(const Region& region) const {
  if (region.buffer != Buffer::shared) return buffers_.view(region);
  return {publication_ + region.run.offset_bytes, region.run.bytes};
}

// A fold in the publication has both its operands there.
void SharedSteps::work(const Step& step) const {
  if (step.kind != Step::Kind::copy) {
    const std::byte* const from = view(step.from).data();
    std::byte* const into = view(step.into).data();
    return step.kind == Step::Kind::prepend
               ? reduction_->fold(from, into, into, step.into.run.bytes)
               : reduction_->fold(into, from, into, step.into.run.bytes);
  }
  if (step.from.buffer == Buffer::shared) return view(step.into).unpack(view(step.from).data());
  std::byte* next = view(step.into).data();
  buffers_.for_each_view(step.from, [&](const datav::View& part) {
    turn_.channel().writer().write(next, part);
    next += part.bytes();
  });
}

bool SharedSteps::read(const Step& step) {
  std::byte* const data = find(step.peer, step.source);
  if (data == nullptr) return false;
  std::size_t bytes = 0;
  const auto fill = [&](const datav::View& part) {
    part.unpack(data + bytes);
    bytes += part.bytes();
  };
  step.into.is_one_run() ? fill(view(step.into)) : buffers_.for_each_view(step.into, fill);
  if (step.source.is_last_use) turn_.channel().hand_back(data, bytes);
  return true;
}

bool SharedSteps::reduce_from(const Step& step) {
  const Ranks peers = step.peers;
  for (; arrived_ < peers.size(); ++arrived_) {
    if (peers[arrived_] != step.peer && find(peers[arrived_], step.source) == nullptr) return false;
  }
  arrived_ = 0;
  const std::size_t bytes = step.into.run.bytes;
  if (bytes == 0) return true;

  node::Channel& channel = turn_.channel();
  const auto count = static_cast<int>(peers.size());
  const auto own = static_cast<int>(std::ranges::find(peers, step.peer) - peers.begin());
  const auto operand = [&, stamp = turn_.stamp(round_ - (step.source.is_previous ? 1 : 0))](int i) {
    const std::size_t offset_bytes =
        step.source.offset_bytes - (i < own ? step.source.gap_bytes : 0);
    return datav::displace(channel.look(place_of(peers[i]), stamp).data,
                           static_cast<std::ptrdiff_t>(offset_bytes));
  };
  fold_canonically(*reduction_, is_scan(call_.op), count, own, view(step.from), view(step.into),
                   operand);
  for (int i = 0; i < count && step.source.is_last_use && channel.hands_back(bytes); ++i) {
    if (i != own) channel.hand_back(operand(i), bytes);
  }
  return true;
}

bool SharedSteps::lend(const Step& step) {
  if (!reserve(sizeof loan_)) return false;
  const datav::View lent = view(step.from);
  loan_ = {getpid(), lent.is_contiguous() ? lent.data() : nullptr, &loan_, random_word()};
  std::memcpy(publication_, &loan_, sizeof loan_);
  publish(step.peers);
  return true;
}

// The kernel may refuse at any time. Seen from another PID namespace, the lender's number may also
// be that of a process without the original.
bool SharedSteps::pull(Step step, Steps& steps) {
  const std::byte* const published = find(step.peer, {.is_previous = step.source.is_previous});
  if (published == nullptr || !reserve(sizeof(Answer))) return false;
  Loan loan;
  Loan original;
  std::memcpy(&loan, published, sizeof loan);
  const auto process = static_cast<pid_t>(loan.process);
  const datav::View into = view(step.into);
  const bool has_pulled =
      loan.data != nullptr && into.is_contiguous() &&
      read_foreign(process, loan.original, &original, sizeof original) && original == loan &&
      read_foreign(process, loan.data + step.source.offset_bytes, into.data(), into.bytes());
  const Answer answer{{step.source.offset_bytes, has_pulled ? 0 : into.bytes()}};
  std::memcpy(publication_, &answer, sizeof answer);
  publish(call_.only(step.peer));
  if (answer.lacking.bytes > 0) steps.receive(step.peer, step.into);
  return true;
}

bool SharedSteps::take_back(Step step, Steps& steps) {
  for (; arrived_ < step.peers.size(); ++arrived_) {
    const int reader = step.peers[arrived_];
    if (reader == call_.rank) continue;
    const std::byte* const published = find(reader, {});
    if (published == nullptr) return false;
    Answer answer;
    std::memcpy(&answer, published, sizeof answer);
    const auto [offset_bytes, bytes] = answer.lacking;
    if (bytes > 0) steps.send(reader, step.from.slice(offset_bytes, bytes));
  }
  arrived_ = 0;
  return true;
}

}  // namespace copse::coll
