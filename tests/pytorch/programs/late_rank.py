import time

import copse_torch  # noqa: F401
import torch
import torch.distributed as dist


def step():
    time.sleep(0.02 * dist.get_rank())
    dist.all_reduce(torch.ones(100))
    dist.broadcast(torch.ones(100), 0, async_op=True).wait()


dist.init_process_group("copse")
for _ in range(30):
    step()
print("passed")
