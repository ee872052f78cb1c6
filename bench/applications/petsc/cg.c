// Solves Poisson's equation on a square grid many times.
//
//   cg -n EDGE -solves COUNT [PETSc's options]
#include <petscksp.h>

static Mat five_point_stencil(PetscInt edge) {
  const PetscInt cells = edge * edge;
  Mat matrix = NULL;
  MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, cells, cells, 5, NULL, 2, NULL,
               &matrix);
  PetscInt begin = 0;
  PetscInt end = 0;
  MatGetOwnershipRange(matrix, &begin, &end);
  for (PetscInt row = begin; row < end; ++row) {
    MatSetValue(matrix, row, row, 4, INSERT_VALUES);
    if (row >= edge) MatSetValue(matrix, row, row - edge, -1, INSERT_VALUES);
    if (row < cells - edge) MatSetValue(matrix, row, row + edge, -1, INSERT_VALUES);
    if (row % edge != 0) MatSetValue(matrix, row, row - 1, -1, INSERT_VALUES);
    if ((row + 1) % edge != 0) MatSetValue(matrix, row, row + 1, -1, INSERT_VALUES);
  }
  MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY);
  MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
  return matrix;
}

int main(int argc, char** argv) {
  if (PetscInitialize(&argc, &argv, NULL, NULL) != 0) return 1;
  PetscInt edge = 1;
  PetscInt solves = 1;
  PetscOptionsGetInt(NULL, NULL, "-n", &edge, NULL);
  PetscOptionsGetInt(NULL, NULL, "-solves", &solves, NULL);
  Mat matrix = five_point_stencil(edge);
  Vec solution = NULL;
  Vec source = NULL;
  MatCreateVecs(matrix, &solution, &source);
  VecSet(source, 1);
  KSP solver = NULL;
  KSPCreate(PETSC_COMM_WORLD, &solver);
  KSPSetOperators(solver, matrix, matrix);
  KSPSetFromOptions(solver);

  long all_iterations = 0;
  for (PetscInt solve = 0; solve < solves; ++solve) {
    PetscInt iterations = 0;
    KSPSolve(solver, source, solution);
    KSPGetIterationNumber(solver, &iterations);
    all_iterations += iterations;
  }
  PetscReal norm = 0;
  VecNorm(solution, NORM_2, &norm);
  PetscPrintf(PETSC_COMM_WORLD, "iterations %ld norm %.15g\n", all_iterations, norm);
  KSPDestroy(&solver);
  MatDestroy(&matrix);
  VecDestroy(&solution);
  VecDestroy(&source);
  return PetscFinalize();
}
