"""Uses, on one rank, functions that an MPI may lack, and for which mpi4py then has its own way."""
import resource

from mpi4py import MPI

try:
    print("Get_status_all:", MPI.Request.Get_status_all([]))
except NotImplementedError:
    print("Get_status_all: not implemented")

CALLS = 100_000
result = bytearray(2 * CALLS)


def peak_kib_after_gathers(displacements):
    for displacement in displacements:
        MPI.COMM_WORLD.Iallgatherv(b"x", [result, [1], [displacement], MPI.BYTE]).Wait()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


before = peak_kib_after_gathers(range(CALLS))
after = peak_kib_after_gathers(range(CALLS, 2 * CALLS))
print("memory:", "flat" if after - before < 1024 else f"{after - before} KiB more")
