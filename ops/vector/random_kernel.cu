#include "ops/vector/random_kernel.h"

#include "ops/vector/random.h"
#include "runtime/cuda/device.cuh"
#include "runtime/cuda/library.h"

namespace {

__global__ void fill_randomly(const __grid_constant__ NodeCall call) {
  bool fits = true;
  long long seed = block_get(operand_block(&call.operands[0], &fits), 0, 0).whole;
  long long global_row = call.operands[1].literal.whole + first_row();
  Block y = operand_block(&call.operands[2], &fits);
  for (int column = 0; column < y.columns && first_row() < y.rows; column++)
    block_set(random_entry(y.type, seed, global_row, column), y, first_row(), column);
  note_fault(fits, call.work, 0);
}

} // namespace

kry_status launch_random(LibraryCall *call) {
  fill_randomly<<<call->node.work.rows / BLOCK_THREADS + 1, BLOCK_THREADS, 0, call->stream>>>(call->node);
  return cuda_status(cudaGetLastError());
}
