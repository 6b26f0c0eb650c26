#include "ops/scatter/move_kernels.h"

#include <algorithm>

#include "ops/scatter/moves.h"
#include "runtime/cuda/device.cuh"
#include "runtime/cuda/library.h"

namespace {

template <kry_type Type> __global__ void move(const __grid_constant__ NodeCall call, bool adds) {
  if (!is_running(call.work.control->off, call.depth)) return;
  Block operands[MOVE_OPERANDS];
  bool fits = true;
#pragma unroll
  for (int k = 0; k < MOVE_OPERANDS; k++) operands[k] = operand_block(&call.operands[k], &fits);
  for (long long column = 0; column < operands[MOVED_TO].columns; column++)
    for (int number = first_row(); number < moves_count(operands); number += row_step())
      move_into_row(Type, adds, operands, number, column);
  note_fault(fits, call.work, 0);
}

[[nodiscard]] kry_status launch(LibraryCall *call, bool adds) {
  constexpr long long most_blocks = 2048, words_for_a_row = 3;
  static constexpr decltype(&move<KRY_F32>) by_type[] = {move<KRY_F32>, move<KRY_F64>, move<KRY_C32>, move<KRY_C64>};
  const BoundOperand *operands = call->node.operands;
  int blocks = (int)std::min(operands[MOVES].whole.rows / words_for_a_row / BLOCK_THREADS + 1, most_blocks);
  by_type[operands[MOVED_TO].whole.type]<<<blocks, BLOCK_THREADS, 0, call->stream>>>(call->node, adds);
  return cuda_status(cudaGetLastError());
}

} // namespace

kry_status launch_inserts(LibraryCall *call) {
  return launch(call, false);
}

kry_status launch_additions(LibraryCall *call) {
  return launch(call, true);
}
