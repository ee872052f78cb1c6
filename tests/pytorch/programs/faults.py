"""Jobs of two ranks that go wrong. After each mishap they start again, in the same processes.

With an argument, rank 1 ends in that way instead, while rank 0 waits for it.
"""

import os
import signal
import sys
import time
from datetime import timedelta

import copse_torch  # noqa: F401
import pytest
import torch
import torch.distributed as dist

RANK = int(os.environ["RANK"])
SHORT = timedelta(seconds=0.3)
# The ranks meet through this, without copse.
store = dist.FileStore("store", 2)


def fails(words):
    return pytest.raises(RuntimeError, match=f"(?s)copse: .*{words}")


def meet(name):
    store.set(f"{name}{RANK}", "here")
    store.wait([f"{name}{1 - RANK}"])


def mishap_other_lengths():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4 + RANK))


def mishap_other_long_lengths():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(10**6 + RANK), async_op=True).get_future().wait()


def mishap_other_dtypes():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4, dtype=[torch.float16, torch.bfloat16][RANK]))


def mishap_other_operators():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4), [dist.ReduceOp.SUM, dist.ReduceOp.MAX][RANK])


def mishap_a_sum_and_an_average():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4), [dist.ReduceOp.SUM, dist.ReduceOp.AVG][RANK])


def mishap_one_empty_tensor():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4 * RANK))


def mishap_an_exception_after_the_last_call():
    try:
        raise StopIteration
    except StopIteration:
        time.sleep(RANK)
        dist.broadcast(tensor := torch.full((4,), RANK + 5.0), 0)
        dist.send(tensor, 1) if RANK == 0 else dist.recv(tensor, 0)
        assert tensor[0] == 5
        dist.destroy_process_group()


def mishap_an_overtaken_callback():
    """Rank 0 must not wait for its future for ever, since rank 1 comes only after its next call."""
    if RANK == 0:
        future = dist.all_reduce(torch.ones(4), async_op=True).get_future()
        future = future.then(lambda _: dist.barrier())
        dist.all_reduce(torch.ones(4), async_op=True)
    meet("overtaken")
    if RANK == 0:
        with fails("callback has started a collective after a later call"):
            future.wait()
    else:
        dist.all_reduce(torch.ones(4), async_op=True)
    meet("refused")


def mishap_other_calls():
    with fails("disagree.*rank 1"):
        dist.all_reduce(torch.ones(4)) if RANK == 0 else dist.barrier()


def mishap_other_roots():
    group = dist.new_group(timeout=SHORT)
    with fails("timed out.*in another call: rank"):
        dist.broadcast(torch.ones(4), 1 - RANK, group)


def mishap_messages_of_other_lengths():
    for count in (3, 5):
        if RANK == 1:
            dist.send(torch.ones(count), 0)
        else:
            with fails(f"rank 1 has sent {4 * count} bytes"):
                dist.recv(torch.ones(4), 1)
    meet("received")


def mishap_timeouts():
    groups = [dist.new_group(timeout=SHORT) for _ in range(2)]
    tensor = torch.ones(4)
    if RANK == 0:
        with fails("timed out after 300 ms in allreduce.*not arrived: rank 1"):
            dist.all_reduce(tensor, group=groups[0])
        with fails("timed out.*not arrived: rank 1"):
            dist.all_reduce(tensor, group=groups[1], async_op=True).get_future().wait()
        with fails("timed out after 300 ms in a receive from rank 1"):
            dist.recv(torch.ones(1), 1, groups[0])
        work = dist.all_reduce(tensor := torch.ones(4), async_op=True)
        with fails("timed out.*not arrived: rank 1"):
            work.wait(SHORT)
    meet("timed out")
    # A wait that times out leaves its call running, but its receive takes no later message.
    if RANK == 0:
        work.wait()
        dist.irecv(late := torch.zeros(1), 1, groups[0]).wait(timedelta(seconds=60))
        assert late[0] == 5
    else:
        dist.all_reduce(tensor)
        dist.send(torch.full((1,), 5.0), 0, groups[0])
        with fails("failed on rank 0: timed out"):
            dist.all_reduce(torch.ones(4), group=groups[0])
    assert tensor[0] == 2
    meet("recovered")


def mishap_one_call_too_many():
    if RANK == 0:
        with fails("rank 1: it has destroyed the process group"):
            dist.barrier()


def mishap_an_exception_on_one_rank():
    if RANK == 0:
        with fails("rank 1: it has destroyed the process group after an exception"):
            dist.recv(torch.ones(1), 1)
        return
    try:
        raise KeyError
    except KeyError:
        dist.destroy_process_group()


def mishap_an_abort():
    if RANK == 0:
        future = dist.all_reduce(torch.ones(4), async_op=True).get_future()
        dist.distributed_c10d._abort_process_group()
        with fails("aborted"):
            future.wait()
    meet("aborted")


def lose_rank_1(way):
    dist.init_process_group("copse")
    dist.barrier()
    meet("started")
    if RANK == 1 and way == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if RANK == 1:
        sys.exit(3)
    future = dist.all_reduce(torch.ones(4), async_op=True).get_future()
    for wait in (lambda: dist.recv(torch.ones(1), 1), future.wait, dist.barrier):
        with fails(
            {"killed": "rank 1", "exit": "rank 1: it has exited with status 3"}[way]
        ):
            wait()
    dist.destroy_process_group()


if len(sys.argv) > 1:
    lose_rank_1(sys.argv[1])
else:
    for name, mishap in list(globals().items()):
        if name.startswith("mishap_"):
            print(name, flush=True)
            dist.init_process_group("copse")
            dist.all_reduce(tensor := torch.ones(4))
            assert tensor[0] == 2
            meet(name)
            mishap()
            if dist.is_initialized():
                dist.destroy_process_group()
print("passed")
