#include "ops/dense/kernels.h"

#include "ops/dense/algebra.h"
#include "ops/dense/entries.h"
#include "ops/dense/rotations.h"
#include "runtime/cuda/device.cuh"
#include "runtime/cuda/library.h"

namespace {

__device__ bool run(Routine routine, const Block *operands, Crew crew) {
  switch (routine) {
  case ROUTINE_MULTIPLY:
    return dense_multiply(operands, crew);
  case ROUTINE_MULTIPLY_EACH:
    return dense_multiply_each(operands, crew);
  case ROUTINE_ADJOINT:
    return dense_adjoint(operands, crew);
  case ROUTINE_SET_IDENTITY:
    return dense_set_identity(operands, crew);
  case ROUTINE_GET_DIAGONAL:
    return dense_get_diagonal(operands, crew);
  case ROUTINE_CHOLESKY:
    return dense_cholesky(operands, crew);
  case ROUTINE_SOLVE_UPPER:
    return dense_solve_upper(operands, crew);
  case ROUTINE_SOLVE_UPPER_EACH:
    return dense_solve_upper_each(operands, crew);
  case ROUTINE_EXTREME_EIGENVALUES:
    return dense_extreme_eigenvalues(operands, crew);
  case ROUTINE_GIVENS:
    return dense_givens(operands, crew);
  case ROUTINE_GIVENS_EACH:
    return dense_givens_each(operands, crew);
  case ROUTINE_ROTATE:
    return dense_rotate(operands, crew);
  case ROUTINE_ROTATE_EACH:
    return dense_rotate_each(operands, crew);
  case ROUTINE_ANY:
    return entries_any(operands, crew);
  case ROUTINE_COUNT:
    return entries_count(operands, crew);
  case ROUTINE_GREATEST:
    return entries_greatest(operands, crew);
  case ROUTINE_PUT:
    return entries_put(operands, crew);
  }
  return false;
}

__global__ void __launch_bounds__(BLOCK_THREADS) run_routine(const __grid_constant__ NodeCall call) {
  bool fits = true;
  Block operands[MAX_LIBRARY_OPERANDS];
  for (int k = 0; k < call.operand_count; k++) operands[k] = operand_block(&call.operands[k], &fits);
  __syncthreads(); // a result may be one of the bounds
  note_fault(run((Routine)call.variant, operands, crew_of_block()) && fits, call.work, 0);
}

} // namespace

kry_status launch_routine(LibraryCall *call) {
  run_routine<<<1, BLOCK_THREADS, 0, call->stream>>>(call->node);
  return cuda_status(cudaGetLastError());
}
