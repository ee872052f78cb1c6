#include "coll/buffered_send.hpp"

#include <algorithm>
#include <utility>

namespace copse::coll {
namespace {

using namespace std::chrono_literals;

// A call's weight is about its memory, in these.
constexpr std::size_t weight_unit_bytes = 4 * kib;

// How long a call of weight 1 waits before it joins the background's load. A receiver that is
// merely late cannot be told from one that waits for this rank. So the first calls go at once, the
// next second adds a few hundred, and from then on the load grows by at most 16 MiB a second.
Seconds patience_at(std::size_t load) {
  constexpr std::size_t light_load = 64;
  if (load < light_load) return 50us;
  return std::max<Seconds>(Seconds(500ms) / static_cast<double>(load), 250us);
}

const std::size_t* keep(const std::size_t* starts, int blocks, std::vector<std::size_t>& room) {
  if (starts == nullptr) return nullptr;
  room.assign(starts, starts + blocks + 1);
  return room.data();
}

}  // namespace

BufferedSend::Copy::Copy(const Collective& given, std::shared_ptr<const Team> its_team,
                         std::shared_ptr<SlotSearch> its_search)
    : team(std::move(its_team)), search(std::move(its_search)), call(given) {
  datav::View& sent = given.op == Op::bcast ? call.output : call.input;
  sent.pack(data.reserve(sent.bytes()));
  sent = {data.data(), sent.bytes()};
  call.has_overlap = false;
  if (given.reduction != nullptr) call.reduction = &(reduction = *given.reduction);
  if (given.neighbors != nullptr) call.neighbors = &(neighbors = *given.neighbors);
  call.input_starts = keep(given.input_starts, given.input_block_count(team->size()), input_starts);
  call.output_starts =
      keep(given.output_starts, given.output_block_count(team->size()), output_starts);
  if (family(given.op) != Op::scatter) return;
  if (!given.in_place) datav::copy(given.input_block(team->rank()), given.output);
  call.output = call.input_block(team->rank());
  call.in_place = true;
}

// An operator with a context is the program's, and so is the output of a call without a root.
bool BufferedSend::Copy::needs_program() const {
  const bool has_output = !traits(call.op).rooted && call.output.bytes() > 0;
  return (reduction.context != nullptr || has_output) && work->has_more_than_sends_left();
}

Progress BufferedSend::advance() {
  const Progress progress = copy_->advance();
  const std::size_t weight = 1 + copy_->data.capacity_bytes() / weight_unit_bytes;
  if (progress != Progress::none || copy_->needs_program() || !has_waited_enough(weight))
    return progress;
  background_.add(std::move(copy_), weight);
  return Progress::done;
}

bool BufferedSend::has_waited_enough(std::size_t weight) {
  const Clock::time_point now = Clock::now();
  if (waiting_since_ == Clock::time_point()) waiting_since_ = now;
  return now - waiting_since_ >= patience_at(background_.load()) * static_cast<double>(weight);
}

}  // namespace copse::coll
