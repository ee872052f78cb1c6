"""Starts and ends of a job. The argument names one."""

import atexit
import os
import sys
import time
from datetime import timedelta

import copse_torch  # noqa: F401
import pytest
import torch
import torch.distributed as dist

RANK, SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def add_up(group=None):
    dist.all_reduce(tensor := torch.ones(1000), group=group)
    assert tensor.eq(dist.get_world_size(group)).all()


def again():
    kept = []
    for start in range(6):
        time.sleep(0.05 * ((RANK + start) % 2))
        method = f"file://{os.getcwd()}/store{start}" if start >= 4 else None
        dist.init_process_group("copse", method, rank=RANK, world_size=SIZE)
        add_up(group := dist.new_group())
        kept.append(
            (group, dist.all_reduce(tensor := torch.ones(10**6), async_op=True), tensor)
        )
        dist.destroy_process_group()
        if start == 2:
            threads = len(os.listdir("/proc/self/task"))
    for group, work, tensor in kept:
        work.wait()
        assert tensor.eq(SIZE).all()
        with pytest.raises(dist.DistBackendError, match="has been destroyed"):
            group.barrier().wait()
    assert len(os.listdir("/proc/self/task")) <= threads


def beside_gloo():
    dist.init_process_group("gloo")
    pairs = [dist.new_group(ranks, backend="copse") for ranks in ([0, 1], [2])]
    add_up(pairs[RANK // 2])
    dist.destroy_process_group(pairs[RANK // 2])
    add_up()
    if RANK == 2:
        with pytest.raises(
            ValueError, match="rank 1 is not in this process's first copse group"
        ):
            dist.new_group([1, 2], backend="copse", use_local_synchronization=True)
    dist.barrier()
    dist.destroy_process_group()
    dist.init_process_group(
        "gloo", "file://" + os.path.abspath("store"), rank=2 - RANK, world_size=3
    )
    add_up(dist.new_group(backend="copse"))


def late_reader(rank):
    dist.init_process_group(
        "copse", "file://" + os.path.abspath("store"), rank=rank, world_size=2
    )
    time.sleep(rank)
    dist.send(torch.ones(1), 1) if rank == 0 else dist.recv(torch.ones(1), 0)


def forked_ranks():
    dist.init_process_group("copse")
    dist.destroy_process_group()
    torch.multiprocessing.start_processes(late_reader, nprocs=2, start_method="fork")


def exit_handler():
    def last_words():
        time.sleep(0.1 * RANK)
        total = dist.all_reduce(torch.ones(1), async_op=True).get_future().wait()[0]
        print("at exit:", total.item())

    atexit.register(last_words)
    dist.init_process_group("copse")


def missing_at_the_start():
    dist.init_process_group("gloo")
    if RANK == 0:
        with pytest.raises(dist.DistBackendError, match="Not arrived: rank 1$"):
            dist.new_group(backend="copse", timeout=timedelta(seconds=0.5))
    dist.barrier()


def bad_setting():
    with pytest.raises(ValueError, match="COPSE_ALLREDUCE=rnig"):
        dist.init_process_group("copse")


globals()[sys.argv[1]]()
time.sleep(0.5)  # Gloo aborts if Python ends while its threads still hold tensors
print("passed")
