#include "coll/buffered_send.hpp"

#include <algorithm>
#include <utility>

namespace copse::coll {
namespace {

using namespace std::chrono_literals;

// A call's weight is roughly the memory that it holds, in this unit.
constexpr std::size_t weight_unit_bytes = 4 * kib;

// How long a call of weight 1 waits before it joins the background's load. A receiver that is
// merely late cannot be told from one that waits for this rank. So the first calls go at once, the
// next second adds a few hundred, and from then on the load grows by at most 16 MiB a second.
Seconds patience_at(std::size_t load) {
  constexpr std::size_t light_load = 64;
  if (load < light_load) return 50us;
  return std::max<Seconds>(Seconds(500ms) / static_cast<double>(load), 250us);
}

// A send that only the program's threads can move stands still while the program computes, and its
// receiver with it. So the first such send goes to the background only for a very late receiver.
constexpr Seconds patience_without_background = 10ms;

const std::size_t* keep(const std::size_t* starts, int blocks, PooledVector<std::size_t>& room) {
  if (starts == nullptr) return nullptr;
  room.assign(starts, starts + blocks + 1);
  return room.data();
}

}  // namespace

void BufferedSend::copy_arguments(const Collective& given) {
  datav::View& sent = given.op == Op::bcast ? call_.output : call_.input;
  sent.pack(data_.reserve(sent.bytes()));
  sent = {data_.data(), sent.bytes()};
  call_.has_overlap = false;
  if (given.reduction != nullptr) call_.reduction = &(reduction_ = *given.reduction);
  if (given.neighbors != nullptr) call_.neighbors = &(neighbors_ = *given.neighbors);
  call_.input_starts =
      keep(given.input_starts, given.input_block_count(group_->size()), input_starts_);
  call_.output_starts =
      keep(given.output_starts, given.output_block_count(group_->size()), output_starts_);
  if (family(given.op) != Op::scatter) return;
  if (!given.in_place) datav::copy(given.input_block(group_->rank()), given.output);
  call_.output = call_.input_block(group_->rank());
  call_.in_place = true;
}

// An operator with a context is the program's, and so is the output of a call without a root.
bool BufferedSend::needs_caller() const {
  const bool has_output = !traits(call_.op).rooted && call_.output.bytes() > 0;
  const Remaining remaining = work_->remaining();
  return remaining.needs_program ||
         (remaining.uses_operands && (reduction_.context != nullptr || has_output));
}

bool BufferedSend::releases_caller() {
  if (needs_caller()) return false;
  const Clock::time_point now = Clock::now();
  if (waiting_since_ == Clock::time_point()) waiting_since_ = now;
  const std::size_t held_bytes = data_.capacity_bytes() + work_->remaining().scratch_bytes;
  const std::size_t weight = (options_.goes_by_host ? 2 : 1) + held_bytes / weight_unit_bytes;
  const std::size_t load = load_.load(std::memory_order_relaxed);
  const Seconds patience = load == 0 && !options_.moves_in_background
                               ? patience_without_background
                               : patience_at(load) * static_cast<double>(weight);
  if (now - waiting_since_ < patience) return false;
  load_.fetch_add(weight_ = weight, std::memory_order_relaxed);
  return true;
}

}  // namespace copse::coll
