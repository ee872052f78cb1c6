"""One rank of bench/pytorch: times cases on one back end. Rank 0 prints them as a line of JSON."""

import json
import re
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard

Step = Callable[[], object]
SECONDS_FOR_A_CASE = 0.6


def all_reduce(size: int, dtype: str = "float32") -> Step:
    return partial(
        dist.all_reduce, torch.zeros(size, dtype=torch.uint8).view(getattr(torch, dtype))
    )


def whole_and_block(size: int) -> tuple[Any, Any]:
    return torch.zeros(size // 4), torch.zeros(size // 4 // dist.get_world_size())


def all_gather(size: int) -> Step:
    return partial(dist.all_gather_into_tensor, *whole_and_block(size))


def reduce_scatter(size: int) -> Step:
    return partial(dist.reduce_scatter_tensor, *reversed(whole_and_block(size)))


def decoding(communicates: bool = True) -> Step:
    """One token through 12 layers of width 512, with 128 tokens of context, split as in Megatron."""
    width, heads, ranks = 512, 8 // dist.get_world_size(), dist.get_world_size()
    shapes = [(3 * width // ranks, width), (width, width // ranks)]
    shapes += [(4 * width // ranks, width), (width, 4 * width // ranks)]
    layers = [[torch.randn(shape) / 50 for shape in shapes] for _ in range(12)]
    caches = [torch.randn(2, heads, 128, 64) for _ in layers]
    token = torch.randn(1, width)
    nn = torch.nn.functional

    def total(part: Any) -> Any:
        if communicates:
            dist.all_reduce(part)
        return part

    def step() -> None:
        x = token
        for (qkv, out, up, down), cache in zip(layers, caches):
            new = nn.linear(nn.layer_norm(x, (width,)), qkv).view(3, heads, 1, 64)
            cache[:, :, -1:] = new[1:]
            seen = nn.scaled_dot_product_attention(new[0], cache[0], cache[1])
            x = x + total(nn.linear(seen.view(1, -1), out))
            x = x + total(nn.linear(nn.gelu(nn.linear(nn.layer_norm(x, (width,)), up)), down))

    return step


def ddp(model: Any) -> Any:
    return torch.nn.parallel.DistributedDataParallel(model)


def fsdp(model: Any) -> Any:
    mesh = dist.init_device_mesh("cpu", (dist.get_world_size(),))
    for part in (*model[::2], model):
        fully_shard(part, mesh=mesh)
    return model


def training(wrap: Callable[[Any], Any]) -> Step:
    """A step of SGD on 4 layers of 1,024 by 1,024, which have 16 MiB of gradients, with 32 samples."""
    layers = [layer for _ in range(4) for layer in (torch.nn.Linear(1024, 1024), torch.nn.ReLU())]
    model = wrap(torch.nn.Sequential(*layers))
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    samples = torch.randn(32, 1024)

    def step() -> None:
        optimizer.zero_grad()
        model(samples).square().mean().backward()
        optimizer.step()

    return step


CASES: dict[str, Callable[[], Step]] = {
    "all_reduce 8 B": partial(all_reduce, 8),
    "all_reduce 4 KiB": partial(all_reduce, 4 << 10),
    "all_reduce 64 KiB": partial(all_reduce, 64 << 10),
    "all_reduce 1 MiB": partial(all_reduce, 1 << 20),
    "all_reduce 16 MiB": partial(all_reduce, 16 << 20),
    "all_reduce 16 MiB of bfloat16": partial(all_reduce, 16 << 20, "bfloat16"),
    "all_reduce 16 MiB of float16": partial(all_reduce, 16 << 20, "float16"),
    "all_gather 16 MiB": partial(all_gather, 16 << 20),
    "reduce_scatter 16 MiB": partial(reduce_scatter, 16 << 20),
    "decoding": decoding,
    "decoding without communication": partial(decoding, False),
    "DDP step": partial(training, ddp),
    "FSDP step": partial(training, fsdp),
    "step without communication": partial(training, lambda model: model),
}


def slowest_seconds(step: Step, repeats: int) -> float:
    """The mean time of a step, on the slowest rank."""
    dist.barrier()
    began = time.perf_counter()
    for _ in range(repeats):
        step()
    seconds = torch.tensor([(time.perf_counter() - began) / repeats], dtype=torch.float64)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def measure(step: Step) -> float:
    batches = 5
    slowest_seconds(step, 3)
    repeats = max(3, int(SECONDS_FOR_A_CASE / batches / slowest_seconds(step, 5)))
    return statistics.median(slowest_seconds(step, repeats) for _ in range(batches))


def main() -> None:
    backend, pattern = sys.argv[1:]
    if backend == "copse":
        import_module("copse_torch")
    dist.init_process_group(backend)
    times = {name: measure(make()) for name, make in CASES.items() if re.search(pattern, name)}
    if dist.get_rank() == 0:
        print("times", json.dumps(times), flush=True)
    dist.destroy_process_group()
    time.sleep(0.2)  # Gloo aborts if Python ends while its threads still hold tensors


if __name__ == "__main__":
    main()
