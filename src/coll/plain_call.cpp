// The short way of a plain call: a shm::Brief that is compiled for one operation.
#include "coll/communicator.hpp"
#include "coll/shm/dispatch.hpp"

namespace copse::coll {

template <Op Kind>
[[gnu::flatten]] Communicator::Plain Communicator::run_plain(const void* input, void* output,
                                                             std::size_t bytes, int root,
                                                             const datav::Reduction* reduction) {
  const Shortcuts& shortcuts = team_->shortcuts(Kind);
  const bool has_slots = slots_ == Slots::available || has_found_slots_for_plain_call(Kind, bytes);
  if (!has_slots || !shortcuts.shm.contains(bytes)) {
    if (is_searching_ || !shortcuts.mpi.contains(bytes)) return Plain::declined;
    begin_call();
    return Plain::for_mpi;
  }
  shm::Channel& channel = search_->channel();
  if ((bytes == 0 && Kind != Op::barrier) || !shm::is_brief(channel, Kind, bytes))
    return Plain::declined;
  if (is_lenient_ && only_sends(Kind, channel.rank(), root) && bytes <= node_eager_limit_bytes &&
      !shm::Brief::has_room_now(channel, Kind, bytes)) {
    return Plain::declined;  // run() can buffer it
  }

  shm::Brief::Buffers buffers{static_cast<const std::byte*>(input), static_cast<std::byte*>(output),
                              can_be_plain_in_place(Kind) && input == nullptr};
  if (buffers.in_place)
    buffers.input = buffers.output + (gives_all_blocks(Kind) ? channel.rank() * bytes : 0);
  try {
    begin_call();
    {
      shm::Brief machine(channel, Kind, root, bytes, reduction, buffers);
      runtime_->scheduler.run(machine, [this] { throw_if_revoked(); });
    }
    runtime_->scheduler.catch_up();
  } catch (...) {
    revoke_current_call();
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
