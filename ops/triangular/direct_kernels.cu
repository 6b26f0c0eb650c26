#include "ops/triangular/kernels.h"

#include "ops/call/launch.cuh"
#include "ops/triangular/eliminate.h"
#include "ops/triangular/factor_row.h"

namespace {

DEVICE bool is_set(const int *flag) {
  int value;
  asm volatile("ld.acquire.gpu.s32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value != 0;
}

DEVICE void set(int *flag) {
  asm volatile("st.release.gpu.s32 [%0], 1;" : : "l"(flag) : "memory");
}

// A thread takes a row, and waits for the flags of those that it needs. Blocks take their rows in the order in which
// they start, so no block waits for one that has not.
template <class T, bool Factors> __global__ void take_rows_in_order(const __grid_constant__ FixedCall call) {
  if (!is_running(call)) return;
  const Triangle *triangle = (const Triangle *)call.blocks[TRIANGLE].data;
  int *is_done = (int *)call.blocks[ROWS_DONE].data;
  __shared__ int turn;
  if (threadIdx.x == 0) turn = atomicAdd(is_done + triangle->rows, 1);
  __syncthreads();
  int place = turn * BLOCK_THREADS + threadIdx.x;
  // A thread without a row stays, so that each vote is the whole warp's and none of its threads can be starved.
  bool has_ended = place >= triangle->rows;
  int row = 0, at = 0, end = 0;
  if (!has_ended) {
    row = triangle_order(triangle)[place];
    at = triangle_starts(triangle)[row];
    end = triangle_row_end(triangle, row);
  }
  const int *columns = triangle_columns(triangle);
  // The work is inside the loop: after it, a thread could be made to wait for others of its warp that wait for it.
  while (!__all_sync(~0U, has_ended)) {
    while (at < end && (columns[at] < 0 || is_set(is_done + columns[at]))) at++;
    if (has_ended || at < end) continue;
    if (Factors)
      factor_row(type_of<T>, call.blocks, row);
    else
      substitute_row(type_of<T>, call.blocks, row);
    set(is_done + row);
    has_ended = true;
  }
}

template <class T> __global__ void solve_systems(const __grid_constant__ FixedCall call) {
  if (is_running(call) && first_row() < ((const Batch *)call.blocks[BATCH].data)->count)
    solve_system(type_of<T>, call.blocks, first_row(), true);
}

template <bool Factors> [[nodiscard]] kry_status launch_in_order(LibraryCall *call) {
  int rows = ((const Triangle *)call->homes[TRIANGLE])->rows;
  KRY_TRY(cuda_status(
      cudaMemsetAsync(call->node.operands[ROWS_DONE].whole.data, 0, (rows + 1) * sizeof(int), call->stream)));
  return launch_typed(call, rows, [](auto zero) { return take_rows_in_order<decltype(zero), Factors>; });
}

} // namespace

kry_status launch_substitution(LibraryCall *call) {
  return launch_in_order<false>(call);
}

kry_status launch_factoring(LibraryCall *call) {
  return launch_in_order<true>(call);
}

kry_status launch_tridiagonal(LibraryCall *call) {
  return launch_typed(call, ((const Batch *)call->homes[BATCH])->count,
                      [](auto zero) { return solve_systems<decltype(zero)>; });
}
