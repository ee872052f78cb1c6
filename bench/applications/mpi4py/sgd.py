"""Data-parallel logistic regression, with an allreduce of 2 KiB for each small batch."""

import numpy as np
from mpi4py import MPI

BATCHES, BATCH_SIZE, FEATURES = 64, 32, 256

world = MPI.COMM_WORLD
random = np.random.default_rng(world.rank)
truth = world.bcast(random.normal(size=FEATURES))
samples = random.normal(size=(BATCHES, BATCH_SIZE, FEATURES))
labels = (samples @ truth > 0) * 1.0

weights = np.zeros(FEATURES)
gradient = np.empty(FEATURES)
for step in range(60_000):
    batch, wanted = samples[step % BATCHES], labels[step % BATCHES]
    world.Allreduce((1 / (1 + np.exp(-batch @ weights)) - wanted) @ batch, gradient)
    weights -= 1e-3 * gradient
if world.rank == 0:
    print(f"norm {np.linalg.norm(weights):.14g}")
