// cuSPARSE's product with a reusable symbolic phase is deprecated, and cannot be part of a loop's graph.
#include "ops/derive/multiply_kernel.h"

#include "ops/call/launch.cuh"
#include "ops/derive/multiply_rows.h"

namespace {

// The column is among those from `low` up to `high`.
DEVICE int find_column(const int *column_of, int low, int high, int column) {
  while (column_of[low] != column) {
    int middle = low + (high - low) / 2;
    if (column_of[middle] <= column)
      low = middle;
    else
      high = middle;
  }
  return low;
}

// The lanes share each row of the right factor, since no two of its entries meet.
template <class T>
__global__ void multiply_matrices(const __grid_constant__ FixedCall call, bool conjugates, int lanes) {
  const Block *operands = call.blocks;
  Csr right = csr_of(operands[RIGHT_PATTERN].data), result = csr_of(operands[RESULT_PATTERN].data);
  long long row = ((long long)blockIdx.x * BLOCK_THREADS + threadIdx.x) / lanes;
  if (!is_running(call) || row >= result.size.rows) return;
  int lane = threadIdx.x % lanes, first = result.start[row], end = result.start[row + 1];
  unsigned partners = (unsigned)((1ULL << lanes) - 1) << (threadIdx.x % 32 - lane);
  void *sums = operands[RESULT_VALUES].data;
  for (int to = first + lane; to < end; to += lanes) value_store(value_real(0), sums, to, type_of<T>);
  Walk walk = walk_begin(left_factor(operands[LEFT_OWN].data, operands[LEFT_GHOST].data), (int)row);
  for (int right_row; (right_row = walk_next(&walk, &right)) >= 0;) {
    Value factor = walk_value(type_of<T>, conjugates, &walk, operands[LEFT_VALUES].data);
    __syncwarp(partners);
    for (int at = right.start[right_row] + lane, to = first; at < right.start[right_row + 1]; at += lanes) {
      to = find_column(result.column_of, to, end, right.column_of[at]);
      add_term(type_of<T>, factor, operands[RIGHT_VALUES].data, at, sums, to);
    }
  }
}

int lanes_for(Csr right) {
  int lanes = 1;
  while (lanes < 32 && (long long)lanes * right.size.rows < right.start[right.size.rows]) lanes *= 2;
  return lanes;
}

} // namespace

kry_status launch_matrix_product(LibraryCall *call) {
  int lanes = lanes_for(csr_of(call->homes[RIGHT_PATTERN]));
  return launch_typed(
      call, (long long)csr_of(call->homes[RESULT_PATTERN]).size.rows * lanes,
      [](auto zero) { return multiply_matrices<decltype(zero)>; }, *(const bool *)constant_of(call), lanes);
}
