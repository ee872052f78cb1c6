"""Errors in a group of ranks 1 and 2, which are its ranks 0 and 1, name the global ranks.

The argument is the back end of the default group.
"""

import sys
from datetime import timedelta

import copse_torch  # noqa: F401
import pytest
import torch
import torch.distributed as dist

dist.init_process_group(sys.argv[1], timeout=timedelta(seconds=60))
RANK = dist.get_rank()
SHORT = timedelta(seconds=0.3)


def fails(words):
    return pytest.raises((RuntimeError, ValueError), match=f"(?s)copse: .*{words}")


def in_a_copse_job(group):
    with fails(f"allgather on rank {RANK}: its own block"):
        dist.all_gather_into_tensor(torch.ones(4), torch.ones(1), group)
    with fails(f"rank {3 - RANK} has a sparse tensor of another shape"):
        dist.all_reduce(torch.ones(RANK).to_sparse(), group=group)
    for count in (3, 5):
        if RANK == 2:
            dist.send(torch.ones(count), 1, group)
        else:
            with fails(f"rank 2 has sent {4 * count} bytes"):
                dist.recv(torch.ones(4), group=group)
    if RANK == 1:
        with fails("in a receive from rank 2$"):
            dist.irecv(torch.ones(1), 2, group).wait(SHORT)
        with fails("in a receive from any rank$"):
            dist.irecv(torch.ones(1), group=group).wait(SHORT)
        with fails("in a send to rank 2$"):
            dist.isend(torch.ones(10**7), 2, group).wait(SHORT)
        with fails(r"bcast with root 1 \(rank 2 of the job\) on.*not arrived: rank 2"):
            dist.broadcast(torch.ones(1), 2, group, async_op=True).wait(SHORT)


def in_a_gloo_job(group):
    """The group is copse's whole job, so each error says which global ranks it has."""
    if RANK == 1:
        key = r"\n  copse's ranks, from 0 on, are the global ranks 1, 2$"
        with fails("in a receive from rank 1" + key):
            dist.irecv(torch.ones(1), 2, group).wait(SHORT)
        with fails("not arrived: rank 1.*" + key):
            dist.broadcast(torch.ones(1), 2, group, async_op=True).wait(SHORT)


group = dist.new_group([1, 2], backend="copse")
if RANK > 0:
    globals()[f"in_a_{sys.argv[1]}_job"](group)
dist.barrier()
if RANK == 2:
    dist.broadcast(torch.ones(1), 2, group)
    if sys.argv[1] == "copse":
        dist.recv(torch.ones(10**7), 1, group)
dist.barrier()
dist.destroy_process_group()
print("passed")
