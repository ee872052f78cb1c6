"""Every operation on every dtype, against values computed here, and against Gloo where it has them.

Values are small whole numbers, so that no order of operations changes a result.
"""

import functools
import warnings
from collections import Counter

import copse_torch  # noqa: F401
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

warnings.simplefilter("ignore")
dist.init_process_group("copse")
GLOO = dist.new_group(backend="gloo")
RANK, SIZE = dist.get_rank(), dist.get_world_size()
RANKS = range(SIZE)
ROOT = SIZE - 1

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
UNSIGNED = [torch.uint16, torch.uint32, torch.uint64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
COMPLEX = [torch.complex64, torch.complex128]
REDUCED = [torch.bool, *INTEGERS, *UNSIGNED, *FLOATS, *COMPLEX]
MOVED = [*REDUCED, torch.float8_e4m3fn, torch.float8_e5m2]
REAL = [dtype for dtype in REDUCED if not dtype.is_complex]
BITS = [torch.bool, *INTEGERS, *UNSIGNED]
# Each operator's dtypes, and its fold of two tensors.
OPERATORS = {
    ReduceOp.SUM: ([*REDUCED, torch.complex32], torch.add),
    ReduceOp.AVG: (INTEGERS + UNSIGNED + FLOATS + COMPLEX, torch.add),
    ReduceOp.PRODUCT: (REAL, torch.mul),
    ReduceOp.MIN: (REAL, torch.minimum),
    ReduceOp.MAX: (REAL, torch.maximum),
    ReduceOp.BAND: (BITS, torch.bitwise_and),
    ReduceOp.BOR: (BITS, torch.bitwise_or),
    ReduceOp.BXOR: (BITS, torch.bitwise_xor),
}


class Case:
    """One dtype, operator, length and form of a call, on one back end."""

    def __init__(self, dtype, op=None, rows=3, form="plain", group=None):
        self.dtype, self.op, self.rows, self.form, self.group = (
            dtype,
            op,
            rows,
            form,
            group,
        )

    def value(self, rank, number=0, rows=None):
        shape = (self.rows if rows is None else rows, 5)
        draw = functools.partial(
            torch.randint, generator=torch.Generator().manual_seed(100 * number + rank)
        )
        if self.dtype.is_complex:
            return torch.complex(draw(4, shape).double(), draw(4, shape).double()).to(
                self.dtype
            )
        lowest = -3 if self.dtype.is_signed else 0
        return draw(lowest, 2 if self.dtype == torch.bool else 4, shape).to(self.dtype)

    def placed(self, value):
        """A copy, which in the strided form is transposed in memory and has gaps."""
        if self.form != "strided":
            return value.clone()
        rows, columns = value.shape
        return torch.zeros(columns, 2 * rows).to(value.dtype).t()[::2].copy_(value)

    def own(self, number=0, rows=None):
        return self.placed(self.value(RANK, number, rows))

    def room(self, rows=None):
        return self.placed(
            torch.ones(self.rows if rows is None else rows, 5).to(self.dtype)
        )

    def folded(self, number=0, rows=None):
        wide = torch.int64 if self.dtype in UNSIGNED else self.dtype
        values = [self.value(rank, number, rows).to(wide) for rank in RANKS]
        total = functools.reduce(OPERATORS[self.op][1], values).to(self.dtype)
        if self.op != ReduceOp.AVG:
            return total
        if self.dtype in UNSIGNED:
            return (total.to(wide) // SIZE).to(self.dtype)
        if self.dtype.is_complex:
            return torch.complex(total.real / SIZE, total.imag / SIZE)
        return total.div(
            SIZE, rounding_mode="trunc" if self.dtype in INTEGERS else None
        )

    def call(self, function, *arguments, **options):
        if self.op is not None:
            options["op"] = self.op
        is_async = self.form in ("async", "future")
        work = function(*arguments, group=self.group, async_op=is_async, **options)
        if self.form == "future" and isinstance(work, dist.Work):
            work = work.get_future()
        if is_async:
            work.wait()

    def coalesce(self, function, outputs, inputs, **options):
        with dist._coalescing_manager(self.group):
            for output, input in zip(outputs, inputs):
                function(output, input, group=self.group, **options)


# Each returns its results, and what they must be.


def all_reduce(case):
    case.call(dist.all_reduce, tensor := case.own())
    return [tensor], [case.folded()]


def all_reduce_coalesced(case):
    case.call(
        dist.all_reduce_coalesced, tensors := [case.own(i, rows=i) for i in range(3)]
    )
    return tensors, [case.folded(i, rows=i) for i in range(3)]


def reduce(case):
    case.call(dist.reduce, tensor := case.own(), ROOT)
    return ([tensor], [case.folded()]) if RANK == ROOT else ([], [])


def reduce_scatter(case):
    case.call(
        dist.reduce_scatter, output := case.room(), [case.own(rank) for rank in RANKS]
    )
    return [output], [case.folded(RANK)]


def reduce_scatter_uneven(case):
    inputs = [case.own(rank, rows=rank) for rank in RANKS]
    case.call(dist.reduce_scatter, output := case.room(RANK), inputs)
    return [output], [case.folded(RANK, rows=RANK)]


def blocks_for_all(case, first=0):
    return case.placed(torch.cat([case.value(RANK, first + rank) for rank in RANKS]))


def reduce_scatter_tensor(case):
    case.call(dist.reduce_scatter_tensor, output := case.room(), blocks_for_all(case))
    return [output], [case.folded(RANK)]


def reduce_scatter_in_place(case):
    input = blocks_for_all(case)
    case.call(
        dist.reduce_scatter_tensor, output := input.tensor_split(SIZE)[RANK], input
    )
    return [output], [case.folded(RANK)]


def reduce_scatter_coalesced(case):
    outputs = [case.room(), case.room()]
    inputs = [blocks_for_all(case), blocks_for_all(case, 10)]
    case.coalesce(dist.reduce_scatter_tensor, outputs, inputs, op=case.op)
    return outputs, [case.folded(RANK), case.folded(10 + RANK)]


def broadcast(case):
    case.call(dist.broadcast, tensor := case.own(), ROOT)
    return [tensor], [case.value(ROOT)]


def gather(case):
    outputs = [case.room() for _ in RANKS] if RANK == ROOT else None
    case.call(dist.gather, case.own(), outputs, ROOT)
    return (outputs, [case.value(rank) for rank in RANKS]) if RANK == ROOT else ([], [])


def gather_single(case):
    output = case.room(SIZE * case.rows) if RANK == ROOT else None
    case.call(dist.gather_single, case.own(), output, ROOT)
    return ([output], [gathered(case)]) if RANK == ROOT else ([], [])


def scatter(case):
    inputs = [case.own(rank) for rank in RANKS] if RANK == ROOT else None
    case.call(dist.scatter, output := case.room(), inputs, ROOT)
    return [output], [case.value(ROOT, RANK)]


def all_gather(case):
    case.call(dist.all_gather, outputs := [case.room() for _ in RANKS], case.own())
    return outputs, [case.value(rank) for rank in RANKS]


def all_gather_from_its_list(case):
    outputs = [case.own() for _ in RANKS]
    case.call(dist.all_gather, outputs, outputs[0])
    return outputs, [case.value(rank) for rank in RANKS]


def all_gather_uneven(case):
    case.call(
        dist.all_gather,
        outputs := [case.room(rank) for rank in RANKS],
        case.own(rows=RANK),
    )
    return outputs, [case.value(rank, rows=rank) for rank in RANKS]


def all_gather_coalesced(case):
    lists = [[case.room(1), case.room(2)] for _ in RANKS]
    case.call(dist.all_gather_coalesced, lists, [case.own(1, 1), case.own(2, 2)])
    return sum(lists, []), [case.value(rank, i, i) for rank in RANKS for i in (1, 2)]


def gathered(case, number=0):
    return torch.cat([case.value(rank, number) for rank in RANKS])


def all_gather_into_tensor(case):
    case.call(
        dist.all_gather_into_tensor, output := case.room(SIZE * case.rows), case.own()
    )
    return [output], [gathered(case)]


def all_gather_in_place(case):
    output = case.room(SIZE * case.rows)
    own = output.tensor_split(SIZE)[RANK].copy_(case.own())
    case.call(dist.all_gather_into_tensor, output, own)
    return [output], [gathered(case)]


def all_gather_into_tensor_coalesced(case):
    outputs = [case.room(SIZE * case.rows) for _ in range(2)]
    case.coalesce(dist.all_gather_into_tensor, outputs, [case.own(0), case.own(1)])
    return outputs, [gathered(case, 0), gathered(case, 1)]


def all_to_all(case):
    outputs = [case.room() for _ in RANKS]
    case.call(dist.all_to_all, outputs, [case.own(rank) for rank in RANKS])
    return outputs, [case.value(rank, RANK) for rank in RANKS]


def all_to_all_single(case):
    case.call(
        dist.all_to_all_single,
        output := case.room(SIZE * case.rows),
        blocks_for_all(case),
    )
    return [output], [gathered(case, RANK)]


def all_to_all_uneven(case):
    def rows(source, target):
        return (2 * source + target) % 3 * case.rows

    sent, received = (
        [rows(RANK, rank) for rank in RANKS],
        [rows(rank, RANK) for rank in RANKS],
    )
    input = case.placed(
        torch.cat([case.value(RANK, rank, sent[rank]) for rank in RANKS])
    )
    case.call(
        dist.all_to_all_single,
        output := case.room(sum(received)),
        input,
        received,
        sent,
    )
    return [output], [
        torch.cat([case.value(rank, RANK, received[rank]) for rank in RANKS])
    ]


def send_and_receive(case):
    previous = (RANK - 1) % SIZE
    receive = dist.irecv(output := case.room(), previous, case.group, tag=7)
    dist.send(case.own(), (RANK + 1) % SIZE, case.group, tag=7)
    receive.wait()
    return [output], [case.value(previous)]


REDUCTIONS = [
    all_reduce,
    all_reduce_coalesced,
    reduce,
    reduce_scatter,
    reduce_scatter_uneven,
]
REDUCTIONS += [reduce_scatter_tensor, reduce_scatter_in_place, reduce_scatter_coalesced]
MOVES = [
    broadcast,
    gather,
    scatter,
    all_gather,
    all_gather_from_its_list,
    all_gather_uneven,
]
MOVES += [all_gather_coalesced, all_gather_into_tensor, all_gather_in_place]
MOVES += [
    all_gather_into_tensor_coalesced,
    all_to_all,
    all_to_all_single,
    all_to_all_uneven,
]
MOVES += [send_and_receive]
NOT_IN_GLOO = [reduce_scatter_uneven, all_gather_uneven, all_to_all]
if hasattr(dist, "gather_single"):  # newer than PyTorch 2.10
    MOVES.append(gather_single)
    NOT_IN_GLOO.append(gather_single)
compared_with_gloo = Counter()


def require_equal(results, expected, *about):
    for result, value in zip(results, expected, strict=True):
        assert result.dtype == value.dtype, about
        assert torch.equal(
            result.to(torch.complex128), value.to(torch.complex128)
        ), about


def check(operation, dtype, op):
    about = operation.__name__, dtype, op
    results, expected = operation(Case(dtype, op))
    require_equal(results, expected, *about)
    if operation in NOT_IN_GLOO:
        return
    try:
        from_gloo, _ = operation(Case(dtype, op, group=GLOO))
    except RuntimeError as refusal:
        # It refuses on all ranks alike, before it sends anything.
        assert dtype not in FLOATS, (about, refusal)
        return
    if (
        dtype.is_complex and op == ReduceOp.AVG
    ):  # Gloo multiplies some by a rounded reciprocal
        torch.testing.assert_close(
            results, from_gloo, rtol=2 * torch.finfo(dtype).eps, atol=0
        )
    else:
        require_equal(results, from_gloo, "Gloo", *about)
    compared_with_gloo[operation] += 1


for operation in REDUCTIONS:
    for op, (dtypes, _) in OPERATORS.items():
        for dtype in dtypes:
            check(operation, dtype, op)
for operation in MOVES:
    for dtype in MOVED:
        check(operation, dtype, None)
assert set(compared_with_gloo) == set(REDUCTIONS + MOVES) - set(NOT_IN_GLOO)

for operation in REDUCTIONS + MOVES:
    for form in ["plain", "strided", "async", "future"]:
        for dtype, rows in [
            (torch.float64, 0),
            (torch.bfloat16, 700),
            (torch.float32, 60_001),
        ]:
            op = ReduceOp.AVG if operation in REDUCTIONS else None
            results, expected = operation(Case(dtype, op, rows, form))
            require_equal(results, expected, operation.__name__, form, dtype)

# copse adds these as pairs of float16, so counts and strides have another unit than the tensor's.
for operation in REDUCTIONS:
    results, expected = operation(Case(torch.complex32, ReduceOp.SUM, 700, "strided"))
    require_equal(results, expected, operation.__name__, torch.complex32)

dist.destroy_process_group()
print("passed, with", compared_with_gloo.total(), "cases compared with Gloo")
