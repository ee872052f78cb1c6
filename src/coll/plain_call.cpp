// The short way of a plain call. It runs the same state machines as any other, but is compiled for
// one operation on contiguous buffers of one piece, which leaves a quarter of the instructions.
#include "coll/communicator.hpp"
#include "coll/shm/dispatch.hpp"

namespace copse::coll {

template <Op Kind>
[[gnu::flatten]] Communicator::Plain Communicator::run_plain(const void* input, void* output,
                                                             std::size_t bytes, int root,
                                                             const datav::Reduction* reduction) {
  const Shortcuts& shortcuts = team_->shortcuts(Kind);
  if (ledger_) return Plain::declined;
  if (slots_ != Slots::available || !shortcuts.shm.contains(bytes)) {
    const bool is_settled = slots_ == Slots::available || slots_ == Slots::several_nodes;
    if (!is_settled || !shortcuts.mpi.contains(bytes)) return Plain::declined;
    begin_call();
    return Plain::for_mpi;
  }
  if (bytes > shm::Beats::short_piece_bytes) return Plain::declined;

  shm::Channel& channel = search_->channel();
  const auto ranks = static_cast<std::size_t>(channel.ranks());
  Collective call{.op = Kind,
                  .in_place = can_be_plain_in_place(Kind) && input == nullptr,
                  .root = root,
                  .bytes = bytes,
                  .input = {input, takes_all_blocks(Kind) ? ranks * bytes : bytes},
                  .output = {output, gives_all_blocks(Kind) ? ranks * bytes : bytes},
                  .reduction = reduction};
  if (call.in_place) call.input = call.output_block(gives_all_blocks(Kind) ? channel.rank() : 0);
  if (call.is_empty_on_all_ranks() || !shm::goes_direct(channel, call)) return Plain::declined;
  try {
    begin_call();
    shm::DirectMachine<Kind> machine(channel, call);
    runtime_->scheduler.run(machine);
    end_blocking_call();
  } catch (...) {
    keep_failure();
    throw;
  }
  return Plain::done;
}

#define COPSE_PLAIN(op)                                                                         \
  template Communicator::Plain Communicator::run_plain<Op::op>(const void*, void*, std::size_t, \
                                                               int, const datav::Reduction*)
COPSE_PLAIN(barrier);
COPSE_PLAIN(bcast);
COPSE_PLAIN(scatter);
COPSE_PLAIN(gather);
COPSE_PLAIN(allgather);
COPSE_PLAIN(alltoall);
COPSE_PLAIN(reduce);
COPSE_PLAIN(allreduce);
COPSE_PLAIN(reduce_scatter_block);
COPSE_PLAIN(scan);

}  // namespace copse::coll
