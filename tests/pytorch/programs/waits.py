"""Waits with a timeout, in a job of two ranks. The argument names one."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import copse_torch  # noqa: F401
import pytest
import torch
import torch.distributed as dist

SHORT, LONG = timedelta(seconds=0.3), timedelta(seconds=30)
dist.init_process_group("copse", timeout=LONG)
RANK = dist.get_rank()
# The ranks meet through this, without copse.
store = dist.FileStore("store", 2)
threads = ThreadPoolExecutor()


def fails(words):
    return pytest.raises(RuntimeError, match=f"(?s)copse: .*{words}")


def meet(name):
    store.set(f"{name}{RANK}", "here")
    store.wait([f"{name}{1 - RANK}"], LONG)


def time_out_beside(other_waiter):
    """`other_waiter` makes another thread wait for a work, and returns the wait for that thread."""

    def time_out(work, words):
        other_wait = other_waiter(work)
        time.sleep(0.2)
        with fails(f"timed out after 300 ms in {words}"):
            work.wait(SHORT)
        return other_wait

    given_up, sent, summed = torch.zeros(1), torch.ones(10**7), torch.ones(1)
    if RANK == 0:
        receive = time_out(dist.irecv(given_up, 1), "a receive from rank 1")
        with fails("a receive from rank 1 has been given up"):
            receive()
        send = time_out(dist.isend(sent, 1), "a send to rank 1")
    meet("messages have timed out")
    if RANK == 0:
        send()
        dist.recv(late := torch.zeros(1), 1)
        assert (given_up[0], late[0]) == (0, 5)
        add_up = time_out(
            dist.all_reduce(summed, async_op=True), ".*not arrived: rank 1"
        )
    else:
        dist.recv(sent, 0)
        dist.send(torch.full((1,), 5.0), 0)
    meet("a collective has timed out")
    add_up() if RANK == 0 else dist.all_reduce(summed)
    assert summed[0] == 2


def beside_a_future():
    time_out_beside(lambda work: work.get_future().wait)


def beside_a_thread():
    time_out_beside(lambda work: threads.submit(work.wait).result)


def endless_timeouts():
    """A callback that has made a call is waited for beyond the first 10 s."""

    def call_beside_a_slow_callback(group):
        def callback(_):
            dist.barrier(group)
            time.sleep(11)
            dist.barrier(group)

        future = dist.all_reduce(torch.ones(1), group=group, async_op=True).get_future()
        future = future.then(callback)
        dist.all_reduce(torch.ones(1), group=group)
        future.wait()

    groups = [dist.new_group() for _ in range(3)]
    for group, timeout in zip(
        groups, [timedelta(days=10**6), timedelta.max, timedelta(0)]
    ):
        group.set_timeout(timeout)
    time.sleep(
        RANK
    )  # so that rank 0's futures are still open when they get their callbacks
    list(threads.map(call_beside_a_slow_callback, groups))


globals()[sys.argv[1]]()
dist.destroy_process_group()
print("passed")
