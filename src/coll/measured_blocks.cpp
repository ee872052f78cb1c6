#include "coll/measured_blocks.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "coll/machine_work.hpp"

namespace copse::coll {
namespace {

// Of a rank's input, or its output.
constexpr std::size_t most_padded_bytes = 8 * mib;

}  // namespace

MeasuredBlocks::MeasuredBlocks(const Collective& call, const Plan& plan, const Group& group,
                               const Route& route, WorkspacePool& workspaces,
                               node::Channel& channel)
    : given_(call),
      plan_(plan),
      group_(group),
      route_(route),
      workspaces_(workspaces),
      doorbell_(channel.doorbell()),
      blocks_turn_(begin_measuring(channel)) {}

void MeasuredBlocks::combine(const std::byte* left, const std::byte* right, std::byte* out,
                             std::size_t /*bytes*/, const void* /*context*/) {
  Measures a;
  Measures b;
  std::memcpy(&a, left, sizeof a);
  std::memcpy(&b, right, sizeof b);
  const Measures both{std::max(a.longest_bytes, b.longest_bytes),
                      std::max(a.most_sent_bytes, b.most_sent_bytes), a.imbalance + b.imbalance};
  std::memcpy(out, &both, sizeof both);
}

// Each visitor is given the peer, the block's number among this rank's, and the block.
void MeasuredBlocks::for_each_block(auto on_sent, auto on_received) const {
  const Op op = given_.op;
  const bool has_all = !traits(op).rooted || route_.rank == given_.root;
  for (int peer = 0; has_all && peer < group_.size(); ++peer) {
    if (takes_all_blocks(op)) on_sent(peer, peer, given_.input_block(peer));
    if (gives_all_blocks(op)) on_received(peer, peer, given_.output_block(peer));
  }
  if (!takes_all_blocks(op)) on_sent(given_.root, 0, given_.input);
  if (!gives_all_blocks(op)) on_received(given_.root, 0, given_.output);
}

// Returns the turn that follows the allreduce's.
Turn MeasuredBlocks::begin_measuring(node::Channel& channel) {
  static constexpr datav::Reduction reduction{combine, nullptr, sizeof(Measures), true, true};
  const auto hash = [&](std::uint64_t from, std::uint64_t to, std::size_t bytes) {
    return mix(from << 32 | to, bytes);
  };
  for_each_block(
      [&](int peer, int, const datav::View& block) {
        measures_.longest_bytes = std::max(measures_.longest_bytes, block.bytes());
        measures_.most_sent_bytes += block.bytes();
        measures_.imbalance += hash(route_.rank, peer, block.bytes());
      },
      [&](int peer, int, const datav::View& block) {
        measures_.imbalance -= hash(peer, route_.rank, block.bytes());
      });

  const datav::View view(&measures_, sizeof measures_);
  call_ = {Op::allreduce, true, 0, view.bytes(), view, view, &reduction};
  Situation situation = group_.situation(Op::allreduce, view.bytes());
  situation.element_bytes = view.bytes();
  situation.is_internal = true;
  const Choice choice = group_.choose(situation);
  if (Flat::runs(choice.plan, group_.size(), view.bytes())) {
    kernel_.emplace(channel, call_, false);
  } else {
    Route route = route_;
    route.is_prelude = true;
    executor_.emplace(call_, choice.plan, route, workspaces_, Turn(channel));
  }
  return Turn(channel);
}

Progress MeasuredBlocks::advance() {
  Progress progress = advance_current();
  if (progress == Progress::done && std::exchange(is_measuring_, false)) {
    kernel_.reset();
    begin_blocks();
    progress = std::max(advance_current(), Progress::some);
  }
  if (progress == Progress::done && padded_.data() != nullptr) unpad();
  return progress;
}

Progress MeasuredBlocks::advance_current() {
  if (kernel_) return advance_or_revoke(*kernel_, route_);
  return executor_ ? executor_->advance() : Progress::done;
}

// The algorithm takes as long as if all blocks were the longest.
bool MeasuredBlocks::pays_off() const {
  if (measures_.imbalance != 0 || measures_.longest_bytes == 0) return false;
  const CostModel& model = group_.selector().model();
  const int blocks = family(given_.op) == Op::gather ? 1 : group_.size();
  Call call =
      group_.situation(given_.op, divide_up<std::size_t>(measures_.most_sent_bytes, blocks)).call();
  const double direct = model.seconds(group_.selector().catalogue().direct(given_.op), call);
  call.bytes = measures_.longest_bytes;
  call.parameters = plan_.parameters;
  const bool is_padded = plan_.algorithm->lengths == Algorithm::Lengths::padded;
  return (!is_padded || group_.size() * call.bytes <= most_padded_bytes) &&
         model.seconds_if_affordable(*plan_.algorithm, call) < direct;
}

void MeasuredBlocks::begin_blocks() {
  call_ = given_;
  if (pays_off()) {
    call_.bytes = measures_.longest_bytes;
    route_.is_lenient = false;
    if (plan_.algorithm->lengths == Algorithm::Lengths::padded) pad();
  } else {
    const Algorithm& direct = group_.selector().catalogue().direct(given_.op);
    plan_ = {&direct, direct.defaults};
    blocks_turn_.pass();
  }
  executor_.emplace(call_, plan_, route_, workspaces_, std::move(blocks_turn_));
}

void MeasuredBlocks::pad() {
  const Op op = given_.op;
  const std::size_t bytes = call_.bytes;
  const std::size_t all_bytes =
      !traits(op).rooted || route_.rank == given_.root ? group_.size() * bytes : 0;
  const std::size_t input_bytes = takes_all_blocks(op) ? all_bytes : bytes;
  const std::size_t output_bytes = gives_all_blocks(op) ? all_bytes : bytes;
  std::byte* const input = padded_.reserve(input_bytes + output_bytes);
  std::fill_n(input, input_bytes, std::byte{});
  call_ = {.op = family(op),
           .root = given_.root,
           .bytes = bytes,
           .input = {input, input_bytes},
           .output = {input + input_bytes, output_bytes}};
  for_each_block(
      [&](int, int number, const datav::View& block) { block.pack(input + number * bytes); },
      [](int, int, const datav::View&) {});
}

void MeasuredBlocks::unpad() const {
  for_each_block([](int, int, const datav::View&) {},
                 [&](int peer, int number, const datav::View& block) {
                   if (!given_.in_place || peer != route_.rank)
                     block.unpack(call_.output.data() + number * call_.bytes);
                 });
}

}  // namespace copse::coll
