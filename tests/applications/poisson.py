"""Solves a 2-D Poisson problem as the PETSc options say, and checks the answer."""
import sys

import numpy as np
import petsc4py

petsc4py.init(sys.argv)
from petsc4py import PETSc  # noqa: E402 (PETSc must have its options before this import)

SIDE = 200

grid = PETSc.DMDA().create([SIDE, SIDE], stencil_width=1)
matrix = grid.createMatrix()
row, column = PETSc.Mat.Stencil(), PETSc.Mat.Stencil()
xs, ys = (range(*ends) for ends in grid.getRanges())
for y in ys:
    for x in xs:
        row.index = x, y
        for dx, dy, weight in (0, 0, 4), (-1, 0, -1), (1, 0, -1), (0, -1, -1), (0, 1, -1):
            if 0 <= x + dx < SIDE and 0 <= y + dy < SIDE:
                column.index = x + dx, y + dy
                matrix.setValueStencil(row, column, weight)
matrix.assemble()

known, right_side, found = (grid.createGlobalVec() for _ in range(3))
known.array = 2 + np.sin(np.arange(*known.getOwnershipRange()))
matrix.mult(known, right_side)

solver = PETSc.KSP().create()
solver.setOperators(matrix)
solver.setTolerances(rtol=1e-10)
solver.setFromOptions()
solver.solve(right_side, found)

# Each rank judges its own part, because a norm would rely on the collectives under test.
error = np.abs(found.array - known.array).max()
reason = solver.getConvergedReason()
if not (reason > 0 and error < 1e-5):
    sys.exit(f"wrong: the error is {error}, and the solver stopped for reason {reason}")
PETSc.Sys.Print("All results are right")
