"""Calls each kind of collective through mpi4py, and checks the results on every rank."""
import numpy as np
from mpi4py import MPI
from numpy.testing import assert_array_equal, assert_equal

world = MPI.COMM_WORLD
rank, size = world.rank, world.size
ranks = range(size)


def block(owner, length):
    return np.arange(length, dtype=float) * (owner + 1) + owner


def total(owners, length):
    return sum(block(owner, length) for owner in owners)


def joined(owners, length):
    return np.concatenate([block(owner, length) for owner in owners])


def blank(length):
    return np.full(length, np.nan)


def buffers(length, root):
    mine = block(rank, length)
    world.Bcast(result := mine.copy(), root)
    assert_array_equal(result, block(root, length))
    world.Scatter(joined(ranks, length), result := blank(length), root)
    assert_array_equal(result, mine)
    world.Gather(mine, result := blank(size * length), root)
    if rank == root:
        assert_array_equal(result, joined(ranks, length))
    world.Reduce(mine, result := blank(length), root=root)
    if rank == root:
        assert_array_equal(result, total(ranks, length))
    world.Allreduce(mine, result := blank(length))
    assert_array_equal(result, total(ranks, length))
    world.Scan(mine, result := blank(length))
    assert_array_equal(result, total(range(rank + 1), length))
    world.Allgather(mine, result := blank(size * length))
    assert_array_equal(result, joined(ranks, length))
    world.Alltoall(joined([rank * size + to for to in ranks], length), result := blank(size * length))
    assert_array_equal(result, joined([source * size + rank for source in ranks], length))
    world.Barrier()


def pickled(length, root):
    words = [str(owner) * (length + owner) for owner in ranks]
    assert_equal(world.bcast(words[rank], root), words[root])
    assert_equal(world.scatter(words, root), words[rank])
    assert_equal(world.gather(words[rank], root), words if rank == root else None)
    assert_equal(world.allgather(words[rank]), words)
    assert_equal(world.alltoall([(words[rank], to) for to in ranks]), [(word, rank) for word in words])
    assert_equal(world.allreduce(words[rank]), "".join(words))


def in_place(length, root):
    world.Allreduce(MPI.IN_PLACE, result := block(rank, length))
    assert_array_equal(result, total(ranks, length))
    result = block(rank, length)
    world.Reduce(MPI.IN_PLACE if rank == root else result, result if rank == root else None, root=root)
    assert_array_equal(result, total(ranks if rank == root else [rank], length))
    world.Allgather(MPI.IN_PLACE, result := np.tile(block(rank, length), size))
    assert_array_equal(result, joined(ranks, length))


def user_operator(length, _root):
    """Joins decimal digits, so the result spells the order of the operands."""
    def join(left, right, _datatype):
        left, right = np.frombuffer(left, np.int64), np.frombuffer(right, np.int64)
        right += left * 10 ** (np.log10(right).astype(np.int64) + 1)

    operator = MPI.Op.Create(join, commute=False)
    world.Allreduce(np.full(length, rank + 1, np.int64), result := np.zeros(length, np.int64), operator)
    operator.Free()
    assert_array_equal(result, int("".join(str(owner + 1) for owner in ranks)))


def nonblocking(length, _root):
    inputs = [block(rank, length) + turn for turn in range(4)]
    results = [blank(length) for _ in inputs]
    requests = [world.Iallreduce(*pair) for pair in zip(inputs, results)]
    requests.pop().Wait()
    assert_array_equal(results[-1], total(ranks, length) + size * len(requests))
    MPI.Request.Waitall(requests)
    assert_array_equal(results, [total(ranks, length) + size * turn for turn in range(4)])


def persistent(length, _root):
    mine, result = blank(length), blank(length)
    request = world.Allreduce_init(mine, result)
    for turn in range(3):
        mine[:] = block(rank, length) + turn
        request.Start()
        request.Wait()
        assert_array_equal(result, total(ranks, length) + size * turn)
    request.Free()


def neighbourhood(length, _root):
    """The line has ends, where a missing neighbour's block must stay as it was."""
    line = world.Create_cart([size], periods=[False])
    line.Neighbor_allgather(block(rank, length), result := blank(2 * length))
    line.Free()
    for side, neighbour in zip(np.split(result, 2), (rank - 1, rank + 1)):
        assert_array_equal(side, block(neighbour, length) if neighbour in ranks else blank(length))


def uneven(length, root):
    """On a topology, every rank sends to the root alone."""
    counts = [length + owner for owner in ranks]
    mine, expected = block(rank, counts[rank]), np.concatenate([block(*pair) for pair in enumerate(counts)])
    world.Iallgatherv(mine, [result := blank(sum(counts)), counts]).Wait()
    assert_array_equal(result, expected)
    world.Reduce_scatter(expected, result := blank(counts[rank]), counts)
    assert_array_equal(result, size * mine)
    star = world.Create_dist_graph_adjacent(ranks if rank == root else [], [root])
    received = counts if rank == root else []
    star.Neighbor_alltoallv([mine, [len(mine)]], [result := blank(sum(received)), received])
    star.Free()
    assert_array_equal(result, expected[:sum(received)])


for check in buffers, pickled, in_place, user_operator, nonblocking, persistent, neighbourhood, uneven:
    for length in 1, 1000, 100_000:
        for root in ranks:
            check(length, root)
if rank == 0:
    print("All results are right")
