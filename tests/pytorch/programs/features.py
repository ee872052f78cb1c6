"""What the back end offers beside the plain operations. One job runs all the checks."""

import os
import sys
import threading
import time
from datetime import timedelta

import copse_torch  # noqa: F401
import pytest
import torch
import torch.distributed as dist

dist.init_process_group("copse", timeout=timedelta(seconds=100))
RANK, SIZE = dist.get_rank(), dist.get_world_size()
TOTAL = SIZE * (SIZE + 1) // 2


def own(count=4, **options):
    return torch.full((count,), RANK + 1.0, **options)


def check_objects():
    gathered = [None] * SIZE
    dist.all_gather_object(gathered, {"rank": RANK, "text": "é" * 1000 * RANK})
    assert gathered == [
        {"rank": rank, "text": "é" * 1000 * rank} for rank in range(SIZE)
    ]
    dist.broadcast_object_list(objects := [RANK, "a" * RANK], src=1)
    assert objects == [1, "a"]
    dist.scatter_object_list(mine := [None], ["b" * rank for rank in range(SIZE)])
    assert mine == ["b" * RANK]
    dist.gather_object((RANK,), gathered if RANK == 0 else None)
    assert RANK != 0 or gathered == [(rank,) for rank in range(SIZE)]
    if RANK == 0:
        dist.send_object_list(["hello"], 1)
    if RANK == 1:
        assert dist.recv_object_list(objects := [None], 0) == 0
        assert objects == ["hello"]


def check_subgroups():
    for ranks in ([0, 2], [1], [2, 1], [0, 2]):
        group = dist.new_group(ranks, timeout=timedelta(days=10**6))
        if RANK in ranks:
            dist.all_reduce(tensor := own(), group=group)
            assert tensor[0] == sum(ranks) + len(ranks)
            dist.broadcast(tensor := own(), max(ranks), group=group)
            assert tensor[0] == max(ranks) + 1
        dist.destroy_process_group(group)


def check_messages():
    if RANK == 0:
        sources = [(dist.recv(tensor := own()), tensor[0] - 1) for _ in range(SIZE - 1)]
        assert sorted(sources) == [(rank, rank) for rank in range(1, SIZE)]
    else:
        dist.send(own(), 0)
    dist.barrier()
    sent, received = own(1_000_000), torch.empty(1_000_000)
    ring = [dist.P2POp(dist.isend, sent, (RANK + 1) % SIZE)]
    ring += [dist.P2POp(dist.irecv, received, (RANK - 1) % SIZE)]
    for work in dist.batch_isend_irecv(ring):
        work.wait()
    assert received.eq((RANK - 1) % SIZE + 1).all()


def check_a_barrier_ends_calls_whose_handles_are_gone():
    tensors = [own(300_000) for _ in range(20)]
    for tensor in tensors:
        dist.all_reduce(tensor, dist.ReduceOp.AVG, async_op=True)
    dist.all_reduce(own(1_000_000), async_op=True)
    dist.barrier()
    assert all(tensor.eq(TOTAL / SIZE).all() for tensor in tensors)


def check_unwaited_sends_let_their_tensors_go():
    sent = []
    for _ in range(100):
        dist.isend(tensor := own(), (RANK + 1) % SIZE)
        sent.append(
            torch.multiprocessing.reductions.StorageWeakRef(tensor.untyped_storage())
        )
    assert sum(not storage.expired() for storage in sent) < 100
    for _ in sent:
        dist.recv(own(), (RANK - 1) % SIZE)


def check_polling():
    work = dist.all_reduce(tensor := own(300_000), async_op=True)
    while not work.is_completed():
        pass
    assert tensor.eq(TOTAL).all()


def check_a_callback_may_wait_for_another_future():
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    for _ in range(20):
        time.sleep(0.002 * RANK)
        future = dist.all_reduce(own(), async_op=True).get_future().then(again)
        assert future.wait().eq(SIZE * TOTAL).all()


def check_waits_let_other_threads_run():
    group = dist.new_group()
    first, second = own(), own()
    # Each thread's call needs the other thread of another rank to have been let in.
    calls = [
        lambda: dist.all_reduce(first),
        lambda: dist.all_reduce(second, group=group),
    ]
    thread = threading.Timer(0.2, calls[RANK % 2])
    thread.start()
    calls[1 - RANK % 2]()
    thread.join()
    assert first[0] == second[0] == TOTAL


def check_autograd_and_inference_modes():
    dist.all_reduce(leaf := own(requires_grad=True), dist.ReduceOp.AVG)
    with torch.inference_mode():
        work = dist.all_reduce(inferred := own(), dist.ReduceOp.AVG, async_op=True)
    work.get_future().wait()
    assert leaf[0] == inferred[0] == TOTAL / SIZE


def check_premultiplied_sums():
    for factor in (0.5, torch.tensor([0.5])):
        input = own(SIZE)
        dist.reduce_scatter_tensor(
            output := own(1), input, dist._make_nccl_premul_sum(factor)
        )
        assert output[0] == TOTAL / 2 and input[0] == RANK + 1
        dist.all_reduce(input, dist._make_nccl_premul_sum(factor))
        assert input.eq(TOTAL / 2).all()


def check_sparse_tensors():
    def dense(rank):
        return (torch.arange(12.0).view(6, 2) + 1) * (torch.arange(6) < 2 * rank).view(
            6, 1
        )

    for sparse_axes in (1, 2):
        dist.all_reduce(tensor := dense(RANK).to_sparse(sparse_axes))
        assert torch.equal(tensor.to_dense(), sum(dense(rank) for rank in range(SIZE)))
    with pytest.raises(
        dist.DistBackendError, match="rank . has a sparse tensor of another shape"
    ):
        dist.all_reduce(torch.ones(2 + RANK).to_sparse())


def check_refusals():
    """Each is local, and leaves the group in working order."""
    quantized = torch.quantize_per_tensor(own(), 1.0, 0, torch.qint8)
    refusals = {
        "elements share memory": lambda: dist.all_reduce(own(1).expand(4)),
        "BAND is not defined on dtype Float": lambda: dist.all_reduce(
            own(), dist.ReduceOp.BAND
        ),
        "cannot reduce tensors of dtype Float8": lambda: dist.all_reduce(
            own().to(torch.float8_e5m2)
        ),
        "need one dtype": lambda: dist.all_gather_into_tensor(
            own(4 * SIZE).int(), own()
        ),
        "has 16 bytes, but must have 20": lambda: dist.all_gather_into_tensor(
            own(5 * SIZE), own()
        ),
        "a list has 1 tensors for 3 ranks": lambda: dist.all_to_all([own()], [own()]),
        "no root 5": lambda: dist.group.WORLD.broadcast(own(), 5).wait(),
        "no tag -1": lambda: dist.send(own(), (RANK + 1) % SIZE, tag=-1),
        "quantized|Quantized": lambda: dist.broadcast(quantized, 0),
        "Sparse": lambda: dist.broadcast(own().to_sparse(), 0),
    }
    for words, call in refusals.items():
        with pytest.raises((ValueError, NotImplementedError), match=words):
            call()


def check_refusals_do_not_depend_on_the_length():
    world = dist.group.WORLD
    for count in (0, 4):
        for root in (-1, SIZE, 2**32):
            for kind, call, arguments in [
                (dist.BroadcastOptions, world.broadcast, [[own(count)]]),
                (dist.ReduceOptions, world.reduce, [[own(count)]]),
                (dist.GatherOptions, world.gather, [[], [own(count)]]),
                (dist.ScatterOptions, world.scatter, [[own(count)], []]),
            ]:
                options = kind()
                options.rootRank = root
                with pytest.raises(ValueError, match=f"no root {root}:"):
                    call(*arguments, options).wait()
        with pytest.raises(ValueError, match=f"4 lists of outputs for {SIZE} ranks"):
            world.allgather_coalesced(
                [[own(count)] for _ in range(4)], [own(count)]
            ).wait()


def check_averages_of_large_unsigned_integers():
    for dtype in (torch.uint16, torch.uint32, torch.uint64):
        most = torch.iinfo(dtype).max
        values = torch.tensor(
            [[most, 7], [most - 1, 7]] if RANK == 0 else [[0, 7]] * 2, dtype=dtype
        )
        dist.all_reduce(values[:, 0], dist.ReduceOp.AVG)
        assert values.tolist() == [[most // SIZE, 7], [(most - 1) // SIZE, 7]]


def check_forks():
    loader = torch.utils.data.DataLoader(
        range(8), 2, num_workers=2, multiprocessing_context="fork"
    )
    for _ in range(2):
        for number, batch in enumerate(loader):
            dist.all_reduce(batch)
            assert batch[0] == 2 * number * SIZE
    # This child runs its exit handlers and destructors.
    if (child := os.fork()) == 0:
        with pytest.raises(dist.DistBackendError, match="forked"):
            dist.barrier()
        dist.destroy_process_group()
        sys.exit(7)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


def check_pytorchs_profiler():
    with torch.profiler.profile() as profile:
        dist.all_reduce(own())
    assert "copse:all_reduce" in [event.name for event in profile.events()]


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        dist.all_reduce(tensor := own())
        assert tensor[0] == TOTAL, name
dist.destroy_process_group()
print("passed")
