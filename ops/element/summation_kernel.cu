#include "ops/element/summation_kernel.h"

#include "ops/call/launch.cuh"
#include "ops/element/summation_rows.h"

namespace {

template <class T> __global__ void sum_rows(const __grid_constant__ FixedCall call) {
  Block to = call.blocks[SUM_INPUTS];
  if (first_row() < to.rows) column_of<T>(to, 0)[first_row()] = sum_of_row<T>(call.blocks, first_row());
}

} // namespace

kry_status launch_summation(LibraryCall *call) {
  return launch_typed(call, call->node.work.rows, [](auto zero) { return sum_rows<decltype(zero)>; });
}
