import time

import copse_torch  # noqa: F401
import torch
import torch.distributed as dist


def step():
    time.sleep(0.02 * dist.get_rank())
    dist.all_reduce(torch.ones(100))


def wait_on_a_future():
    time.sleep(0.5 * dist.get_rank())
    dist.broadcast(torch.ones(100), 1, async_op=True).get_future().wait()


dist.init_process_group("copse")
for _ in range(30):
    step()
wait_on_a_future()
print("passed")
