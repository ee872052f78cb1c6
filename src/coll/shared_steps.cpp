#include "coll/shared_steps.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "coll/canonical_fold.hpp"
#include "copse/data.hpp"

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
    default:
      if (!is_lent_) work(step);
      return true;
  }
}

// Nothing is lent to the program's own operator, which may write to its operands.
void SharedSteps::lend_where_possible() {
  if (reduction_ == nullptr || reduction_->context == nullptr)
    lendable_ = {turn_.channel().arena(), buffers_};
}

void SharedSteps::note_loan() { recall_ = &turn_.channel().recall_of(place_of(call_.rank)); }

bool SharedSteps::try_end_loans() {
  if (recall_ != nullptr && turn_.channel().is_all_read()) recall_ = nullptr;
  return recall_ == nullptr;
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
  const std::size_t table_bytes = lendable_.table_bytes_for(rest_of_round);
  is_lent_ = table_bytes > 0;
  if (is_lent_) {
    if (!reserve(table_bytes)) return false;
    lendable_.write_table(rest_of_round, publication_);
    note_loan();
    return true;
  }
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
  if (std::exchange(published_round_, round_) != round_)
    std::exchange(is_lent_, false) ? turn_.publish_lent(round_) : turn_.publish(round_);
  if (std::ssize(readers) == channel.size()) {
    channel.add_all_readers();
  } else {
    for (const int reader : readers) channel.add_reader(place_of(reader));
  }
}

Turn::Publication SharedSteps::find(int peer, const Source& source) {
  const int round = round_of(source);
  turn_.finish_rounds_before(round);
  const Turn::Publication publication = turn_.look(place_of(peer), round);
  awaited_place_ = publication.data == nullptr ? place_of(peer) : -1;
  awaited_round_ = round;
  return publication;
}

std::byte* SharedSteps::locate(int peer, Turn::Publication publication,
                               std::size_t offset_bytes) const {
  if (!publication.is_lent) return publication.data + offset_bytes;
  const node::Channel& channel = turn_.channel();
  return channel.arena().of(channel.arena_place_of(place_of(peer)),
                            look_up_lent(publication.data, offset_bytes));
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

// What was read from a recalled loan does not count. The lender's failure then ends the call.
bool SharedSteps::read(const Step& step) {
  const Turn::Publication publication = find(step.peer, step.source);
  if (publication.data == nullptr) return false;
  std::byte* const data = locate(step.peer, publication, step.source.offset_bytes);
  std::size_t bytes = 0;
  const auto fill = [&](const datav::View& part) {
    part.unpack(data + bytes);
    bytes += part.bytes();
  };
  step.into.is_one_run() ? fill(view(step.into)) : buffers_.for_each_view(step.into, fill);
  if (publication.is_lent) return !is_recalled(step.peer);
  if (step.source.is_last_use) turn_.channel().hand_back(data, bytes);
  return true;
}

bool SharedSteps::reduce_from(const Step& step) {
  const Ranks peers = step.peers;
  for (; arrived_ < peers.size(); ++arrived_) {
    if (peers[arrived_] == step.peer) continue;
    const Turn::Publication publication = find(peers[arrived_], step.source);
    if (publication.data == nullptr) return false;
    has_lent_operands_ |= publication.is_lent;
  }
  arrived_ = 0;
  const std::size_t bytes = step.into.run.bytes;
  if (bytes == 0) return true;

  const node::Channel& channel = turn_.channel();
  const auto count = static_cast<int>(peers.size());
  const auto own = static_cast<int>(std::ranges::find(peers, step.peer) - peers.begin());
  const auto publication_of = [&](int peer) {
    return turn_.look_again(place_of(peer), round_of(step.source));
  };
  const auto operand = [&](int i) {
    return locate(peers[i], publication_of(peers[i]),
                  step.source.offset_bytes - (i < own ? step.source.gap_bytes : 0));
  };
  const auto fold = [&](auto find_operand) {
    fold_canonically(*reduction_, is_scan(call_.op), count, own, view(step.from), view(step.into),
                     find_operand);
  };
  if (has_lent_operands_) {
    PooledVector<std::byte*> operands(count);  // the fold asks for each in every strip
    for (int i = 0; i < count; ++i) operands[i] = i != own ? operand(i) : nullptr;
    fold([&](int i) { return operands[i]; });
    return std::ranges::none_of(peers, [&](int peer) {
      return peer != step.peer && publication_of(peer).is_lent && is_recalled(peer);
    });
  }
  fold(operand);
  for (int i = 0; i < count && step.source.is_last_use && channel.hands_back(bytes); ++i) {
    if (i != own) channel.hand_back(operand(i), bytes);
  }
  return true;
}

bool SharedSteps::lend(const Step& step) {
  if (!reserve(sizeof(node::Loan))) return false;
  const node::Loan loan(turn_.channel().arena(), view(step.from));
  std::memcpy(publication_, &loan, sizeof loan);
  note_loan();
  publish(step.peers);
  return true;
}

// A lender that has recalled its loan sends no message either. Its failure ends the call.
bool SharedSteps::pull(Step step, Steps& steps) {
  const std::byte* const loan = find(step.peer, step.source).data;
  if (loan == nullptr || !reserve(sizeof(Answer))) return false;
  const node::Channel& channel = turn_.channel();
  const datav::View into = view(step.into);
  const bool has_pulled =
      load<node::Loan>(loan).read(channel.arena(), channel.arena_place_of(place_of(step.peer)),
                                  step.source.offset_bytes, into) &&
      !is_recalled(step.peer);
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
    const std::byte* const answer = find(reader, {}).data;
    if (answer == nullptr) return false;
    const auto [offset_bytes, bytes] = load<Answer>(answer).lacking;
    if (bytes > 0) steps.send(reader, step.from.slice(offset_bytes, bytes));
  }
  arrived_ = 0;
  return true;
}

}  // namespace copse::coll
