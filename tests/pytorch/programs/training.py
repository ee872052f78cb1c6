"""Trains one model with DDP and with FSDP, on copse and on Gloo, and compares the losses."""

import time

import copse_torch  # noqa: F401
import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.algorithms.ddp_comm_hooks import default_hooks, powerSGD_hook
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.fsdp import MixedPrecisionPolicy, fully_shard

dist.init_process_group("copse")
GLOO = dist.new_group(backend="gloo")


def ddp(model, group, **options):
    return nn.parallel.DistributedDataParallel(model, process_group=group, **options)


def ddp_in_buckets(model, group):
    return ddp(model, group, bucket_cap_mb=0.01, find_unused_parameters=True)


def ddp_sparse(model, group):
    model[0].sparse = True
    return ddp(model, group)


def ddp_compressed(model, group):
    model = ddp(model, group)
    model.register_comm_hook(group, default_hooks.fp16_compress_hook)
    return model


def ddp_low_rank(model, group, **options):
    model = ddp(model, group, **options)
    state = powerSGD_hook.PowerSGDState(group, 4, start_powerSGD_iter=2)
    model.register_comm_hook(state, powerSGD_hook.powerSGD_hook)
    return model


def fsdp(model, group, **options):
    mesh = DeviceMesh.from_group(group, "cpu")
    for part in (model[1], model[3], model):
        fully_shard(part, mesh=mesh, **options)
    return model


def fsdp_in_bfloat16(model, group):
    return fsdp(
        model, group, mp_policy=MixedPrecisionPolicy(param_dtype=torch.bfloat16)
    )


def check_callbacks_keep_their_order():
    """The hook starts collectives of one length from each bucket's callbacks. Gloo hangs in it."""
    torch.manual_seed(0)
    layers = nn.Sequential(*(nn.Linear(128, 128, bias=False) for _ in range(6)))
    model = ddp_low_rank(layers, dist.group.WORLD, bucket_cap_mb=0.05)
    torch.manual_seed(dist.get_rank())
    for step in range(10):
        time.sleep(0.005 * (step % dist.get_world_size() == dist.get_rank()))
        model.zero_grad()
        model(torch.randn(8, 128)).square().sum().backward()
        own = torch.cat([weight.grad.flatten() for weight in model.parameters()])
        dist.broadcast(first := own.clone(), 0)
        assert torch.equal(own, first), step


def losses(wrap, group):
    torch.manual_seed(0)
    layers = [nn.Embedding(50, 64), nn.Linear(64, 301), nn.Tanh(), nn.Linear(301, 50)]
    model = wrap(nn.Sequential(*layers), group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.2)
    data = torch.Generator().manual_seed(dist.get_rank())
    seen = []
    for _ in range(12):
        tokens = torch.randint(50, (64,), generator=data)
        loss = nn.functional.cross_entropy(model(tokens).float(), (3 * tokens + 1) % 50)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        seen.append(loss.item())
    return torch.tensor(seen)


check_callbacks_keep_their_order()
for wrap in [
    ddp,
    ddp_in_buckets,
    ddp_sparse,
    ddp_compressed,
    ddp_low_rank,
    fsdp,
    fsdp_in_bfloat16,
]:
    ours, theirs = losses(wrap, dist.group.WORLD), losses(wrap, GLOO)
    assert ours[-1] < 0.9 * ours[0], wrap.__name__
    # A sum of two has the same bits in either order. Longer ones round differently.
    is_short = wrap in (ddp_compressed, fsdp_in_bfloat16)
    tolerance = 0 if dist.get_world_size() == 2 else 5e-3 if is_short else 1e-5
    assert torch.allclose(ours, theirs, rtol=tolerance, atol=0), (
        wrap.__name__,
        ours,
        theirs,
    )
time.sleep(0.5)  # Gloo aborts if Python ends while its threads still hold tensors
print("passed")  # and leaves its groups to the exit
