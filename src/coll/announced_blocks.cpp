#include "coll/announced_blocks.hpp"

#include "coll/leniency.hpp"
#include "coll/machine_work.hpp"

namespace copse::coll {
namespace {

// True if the executor has moved. An executor that is done is destroyed.
bool step(std::optional<Executor>& executor) {
  const Progress progress = executor ? executor->advance() : Progress::none;
  if (progress == Progress::done) executor.reset();
  return progress != Progress::none;
}

}  // namespace

AnnouncedBlocks::AnnouncedBlocks(const Collective& call, const Plan& plan,
                                 const Situation& situation, const Group& group, const Route& route,
                                 WorkspacePool& workspaces, node::Channel* channel)
    : given_(call),
      call_(call),
      plan_(plan),
      situation_(situation),
      group_(group),
      route_(route),
      workspaces_(workspaces),
      doorbell_(channel != nullptr ? channel->doorbell() : route.router.doorbell()),
      has_channel_(channel != nullptr),
      is_in_band_(plan.algorithm->sharing == Algorithm::Sharing::in_one_node &&
                  !plan.algorithm->is_plugin),
      block_bytes_(call.bytes),
      announcement_{.op = Op::bcast,
                    .bytes = sizeof block_bytes_,
                    .output = {&block_bytes_, sizeof block_bytes_}},
      blocks_turn_(begin_prelude(channel)) {
  if (only_sends(call.op, route.rank, call.root)) begin_blocks();
}

int AnnouncedBlocks::announcer() const {
  return call_.op == Op::scatter ? call_.root : Ring{group_.size(), call_.root}.next();
}

// Returns the turn that follows the prelude's.
Turn AnnouncedBlocks::begin_prelude(node::Channel* channel) {
  const auto next_turn = [&] { return channel != nullptr ? Turn(*channel) : Turn(); };
  route_.is_lenient = false;
  Route route = route_;
  route.is_prelude = true;
  if (is_in_band_) return next_turn();
  if (call_.op == Op::scatter) {
    announcement_.root = call_.root;
  } else {
    if (route.rank != announcer() && route.rank != call_.root) return next_turn();
    pair_ = {route.members[announcer()], route.members[call_.root]};
    route.members = pair_;
    route.rank = route.rank == announcer() ? 0 : 1;
  }
  const bool goes_by_node = call_.op == Op::scatter && has_hierarchy(group_.nodes());
  const Algorithm& tree =
      group_.selector().catalogue().find(Op::bcast, goes_by_node ? "hier" : "binomial");
  Parameters parameters = tree.defaults;
  parameters.segment_bytes = sizeof block_bytes_;
  prelude_.emplace(announcement_, Plan{&tree, parameters, plan_.opens_all_rounds}, route,
                   workspaces_, goes_by_node ? next_turn() : Turn());
  return next_turn();
}

bool AnnouncedBlocks::knows_length() {
  if (!is_in_band_) return !prelude_;
  if (call_.op == Op::gather && !call_.in_place) {  // while it would only wait
    copy(call_.input, call_.output_block(route_.rank));
    call_.in_place = true;
  }
  blocks_turn_.describe(call_.op, call_.signature(), call_.bytes, false);
  if (blocks_turn_.has_come()) {
    block_bytes_ = blocks_turn_.announced_bytes(announcer());
    if (block_bytes_ > 0) return true;
    blocks_turn_.require_publication(announcer(), 0);
  }
  route_.router.throw_if_rank_is_lost();
  route_.throw_if_revoked();
  return false;
}

Progress AnnouncedBlocks::advance() {
  bool moved = step(prelude_);
  if (!has_begun_blocks_ && knows_length()) begin_blocks();
  if (kernel_) return advance_or_revoke(*kernel_, route_);
  moved |= step(blocks_);
  if (prelude_ || blocks_ || !has_begun_blocks_) return moved ? Progress::some : Progress::none;
  if (gathered_.data() != nullptr) place_gathered_blocks();
  return Progress::done;
}

// Only senders are asked, and they have begun their blocks with the prelude.
Remaining AnnouncedBlocks::remaining() const {
  Remaining left = blocks_ ? blocks_->remaining() : Remaining();
  left.needs_program |= prelude_ && prelude_->remaining().needs_program;
  return left;
}

void AnnouncedBlocks::begin_blocks() {
  has_begun_blocks_ = true;
  if (block_bytes_ != given_.bytes) {
    choose_again();
    // The kernel takes each block at its own length.
    if (Flat::runs(plan_, group_.size(), block_bytes_)) {
      kernel_.emplace(std::move(blocks_turn_), call_, true);
      return;
    }
    shorten();
  }
  blocks_.emplace(call_, plan_, route_, workspaces_, std::move(blocks_turn_));
}

void AnnouncedBlocks::choose_again() {
  situation_.bytes = block_bytes_;
  plan_ = group_.choose(situation_).plan;
  const bool lacks_channel = plan_.algorithm->sharing != Algorithm::Sharing::none && !has_channel_;
  if (block_bytes_ > given_.bytes || plan_.algorithm->kind != Algorithm::Kind::schedule ||
      lacks_channel) {
    fail(Fault::mismatch,
         "ranks disagree about a collective: a {} has blocks of {} bytes where rank {} of the "
         "communicator expects {}",
         name(call_.op), block_bytes_, route_.rank, given_.bytes);
  }
}

void AnnouncedBlocks::shorten() {
  call_.bytes = block_bytes_;
  if (call_.op == Op::scatter) {
    call_.output = given_.output.excerpt(0, block_bytes_);
    return;
  }
  const std::size_t bytes = group_.size() * block_bytes_;
  call_.output = {gathered_.reserve(bytes), bytes};
  call_.input = call_.output_block(route_.rank);
  call_.in_place = true;
}

void AnnouncedBlocks::place_gathered_blocks() const {
  for (int rank = 0; rank < group_.size(); ++rank) {
    if (rank != route_.rank)
      copy(call_.output_block(rank), given_.output_block(rank).excerpt(0, block_bytes_));
  }
  if (!given_.in_place) copy(given_.input, given_.output_block(route_.rank));
}

}  // namespace copse::coll
